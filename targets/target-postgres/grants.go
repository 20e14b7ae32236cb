package main

import (
	"context"

	"segue/targets/internal/evolve"
	"segue/targets/internal/load"
	"segue/targets/internal/stdsql"
)

// PostgreSQL gives every new table and view the default privileges of its creator, which a user may
// since have revoked from the one that it stands in for. So each is followed by the matching REVOKE.

// surplusQuery lists the privileges on the relation $1, or those that it will get if it is made in the schema $2, that the
// relation $3 does not give. With no $3 it lists all. Under row security a grant on $3 shows fewer rows, and counts for nothing.
const surplusQuery = `
WITH model AS (SELECT relacl, relrowsecurity FROM pg_class WHERE oid = to_regclass(nullif($3::text, ''))),
given AS (
	SELECT (aclexplode(defaclacl)).*, defaclrole AS owner FROM pg_default_acl
	WHERE defaclobjtype = 'r' AND pg_get_userbyid(defaclrole) = current_user
		AND (defaclnamespace = 0 OR defaclnamespace = (SELECT oid FROM pg_namespace WHERE nspname = $2::name))
	UNION ALL
	SELECT (aclexplode(relacl)).*, relowner FROM pg_class WHERE oid = to_regclass($1::text)
	UNION ALL
	SELECT (aclexplode(attacl)).*, relowner FROM pg_class c JOIN pg_attribute ON attrelid = c.oid WHERE c.oid = to_regclass($1::text) AND $3::text = ''
), allowed AS (
	SELECT grantee, privilege_type, bool_or(is_grantable) AS is_grantable FROM model, aclexplode(relacl) WHERE NOT relrowsecurity GROUP BY 1, 2
)
SELECT 'the privileges of ' || $1::text, '', format('REVOKE %s%s ON %s FROM %s CASCADE', CASE WHEN kept THEN 'GRANT OPTION FOR ' END,
	string_agg(DISTINCT privilege_type, ', '), $1::text, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
FROM (
	SELECT grantee, privilege_type, allowed.is_grantable IS NOT NULL AS kept FROM given LEFT JOIN allowed USING (grantee, privilege_type)
	WHERE grantee <> owner AND (allowed.is_grantable IS NULL OR given.is_grantable AND NOT allowed.is_grantable)
		AND ($3::text = '' OR EXISTS (SELECT FROM model))
) AS surplus GROUP BY grantee, kept ORDER BY 3`

// limitGrants returns what takes from a relation that is about to be made the privileges that another table does not give.
func (d dialect) limitGrants(ctx context.Context, made, like evolve.Name) ([]load.Statement, error) {
	if like == (evolve.Name{}) {
		return nil, nil
	}
	surplus, err := stdsql.ReadLuggage(ctx, d.conn, surplusQuery, stdsql.Table(made), made.Schema, stdsql.Table(like))
	return surplus.Around(), err
}

// clearGrants returns what takes all privileges but its owner's from a relation, whether it exists or is about to be made.
func (d dialect) clearGrants(ctx context.Context, relation string) (stdsql.Luggage, error) {
	var schema string
	const schemaQuery = "SELECT coalesce((SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = to_regclass($1)), '')"
	if err := d.conn.QueryRowContext(ctx, schemaQuery, relation).Scan(&schema); err != nil {
		return nil, err
	}
	return stdsql.ReadLuggage(ctx, d.conn, surplusQuery, relation, schema, "")
}
