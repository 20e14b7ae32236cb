package supervision

import "strings"

// SourceChanged begins a tap's message about a source that is not the database which its state was saved on.
const SourceChanged = "the source is another database"

// IsSameServer compares a stored schemas.Identity.Server with one from a tap. States of format 1 have a shorter name for
// some kinds of server, which a tap now continues after a slash or an @.
func IsSameServer(stored, now string) bool {
	rest, found := strings.CutPrefix(now, stored)
	return found && (rest == "" || stored != "" && strings.ContainsAny(rest[:1], "/@"))
}
