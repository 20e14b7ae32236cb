package pgurl

import (
	"errors"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"segue/protocol/transport"
)

// poolerRefusal matches PgBouncer's messages for a login that no retry would mend. All its errors have one code.
var poolerRefusal = regexp.MustCompile(`^(\w+ authentication failed|no such (user|database)|unsupported startup parameter)`)

// Explain is transport.Explain, and also knows a login that the server refused.
func Explain(err error) error {
	const badLogin, unknownDatabase, noPrivilege = "28", "3D000", "42501"
	explained := transport.Explain(err)
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	if explained == nil && refused && (strings.HasPrefix(refusal.Code, badLogin) || refusal.Code == unknownDatabase || refusal.Code == noPrivilege) {
		return transport.Misconfigured(err, "Check the user, password and database, and the server's pg_hba.conf.")
	}
	if explained == nil && refused && poolerRefusal.MatchString(refusal.Message) {
		return transport.Misconfigured(err, "Check the user, password, database and parameters against the pooler's settings.")
	}
	return explained
}
