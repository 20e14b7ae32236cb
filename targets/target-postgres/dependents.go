package main

import (
	"context"
	"slices"
	"strings"

	"segue/targets/internal/evolve"
	"segue/targets/internal/load"
	"segue/targets/internal/stdsql"
)

// viewsQuery lists the views over a table, or over one of its columns, and the views over those.
const viewsQuery = `
WITH RECURSIVE edge AS NOT MATERIALIZED (
	SELECT d.refobjid AS used, d.refobjsubid AS attnum, r.ev_class AS reader
	FROM pg_depend d JOIN pg_rewrite r ON r.oid = d.objid
	WHERE d.classid = 'pg_rewrite'::regclass AND d.refclassid = 'pg_class'::regclass AND r.rulename = '_RETURN' AND r.ev_class <> d.refobjid
), dependent (reader, depth) AS (
	SELECT reader, 1 FROM edge WHERE used = to_regclass($1)
		AND ($2::name = '' OR attnum = (SELECT attnum FROM pg_attribute WHERE attrelid = to_regclass($1) AND attname = $2::name))
	UNION
	SELECT edge.reader, depth + 1 FROM dependent JOIN edge ON edge.used = dependent.reader WHERE depth < 100
)
SELECT 'the view ' || name, format('DROP %s %s', kind, name),
	format('CREATE %s %s%s AS %s%s', kind, name, ' WITH (' || array_to_string(c.reloptions, ', ') || ')', rtrim(pg_get_viewdef(c.oid), ';'),
		CASE WHEN NOT c.relispopulated THEN ' WITH NO DATA' END)
FROM (SELECT reader, max(depth) AS depth FROM dependent GROUP BY reader) v
JOIN pg_class c ON c.oid = v.reader
JOIN pg_namespace n ON n.oid = c.relnamespace,
LATERAL (SELECT format('%I.%I', n.nspname, c.relname), CASE c.relkind WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'VIEW' END) AS spelled (name, kind)
ORDER BY v.depth, c.oid`

// attachmentsQuery lists what users have put on the table or view $1, which it calls $2. Indexes
// are removed to free their names, and other tables' foreign keys so that they do
// not follow a table into its backup.
const attachmentsQuery = `
WITH r AS (
	SELECT c.oid, c.relname, c.relnamespace, c.relacl, c.relowner, c.relrowsecurity, c.relforcerowsecurity, $2::text AS name,
		CASE c.relkind WHEN 'v' THEN 'VIEW' WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'TABLE' END AS kind
	FROM pg_class c WHERE c.oid = to_regclass($1::text)
), acl AS (
	SELECT '' AS columns, (aclexplode(relacl)).* FROM r
	UNION ALL
	SELECT format(' (%I)', attname), (aclexplode(attacl)).* FROM r JOIN pg_attribute ON attrelid = r.oid AND NOT attisdropped
)
SELECT what || ' of ' || (SELECT name FROM r), remove, restore FROM (
	SELECT 1, format('the index %s', indexrelid::regclass), format('DROP INDEX %s', indexrelid::regclass), pg_get_indexdef(indexrelid)
	FROM r JOIN pg_index ON indrelid = r.oid
	WHERE NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype IN ('p', 'u', 'x'))
	UNION ALL
	SELECT CASE contype WHEN 'f' THEN 3 ELSE 2 END, format('the constraint %I', conname),
		format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
		format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(k.oid))
	FROM r JOIN pg_constraint k ON r.oid IN (conrelid, confrelid) WHERE contype IN ('c', 'u', 'x', 'f') AND conparentid = 0
	UNION ALL
	SELECT 4, format('the trigger %I', tgname), format('DROP TRIGGER %I ON %s', tgname, name),
		concat(pg_get_triggerdef(t.oid), CASE tgenabled WHEN 'D' THEN format('; ALTER TABLE %s DISABLE TRIGGER %I', name, tgname) END)
	FROM r JOIN pg_trigger t ON tgrelid = r.oid WHERE NOT tgisinternal
	UNION ALL
	SELECT 5, 'the row security', '', format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY%s', name, CASE WHEN relforcerowsecurity THEN ', FORCE ROW LEVEL SECURITY' END)
	FROM r WHERE relrowsecurity
	UNION ALL
	SELECT 6, format('the policy %I', policyname), format('DROP POLICY %I ON %s', policyname, name),
		format('CREATE POLICY %I ON %s AS %s FOR %s TO %s%s%s', policyname, name, permissive, cmd,
		(SELECT string_agg(quote_ident(role), ', ') FROM unnest(roles) AS role), ' USING (' || qual || ')', ' WITH CHECK (' || with_check || ')')
	FROM r JOIN pg_namespace n ON n.oid = r.relnamespace JOIN pg_policies ON schemaname = n.nspname AND tablename = r.relname
	UNION ALL
	SELECT 7, 'a comment', '', format('COMMENT ON %s IS %L', coalesce('COLUMN ' || name || '.' || quote_ident(attname), kind || ' ' || name), description)
	FROM r JOIN pg_description ON objoid = r.oid AND classoid = 'pg_class'::regclass
	LEFT JOIN pg_attribute ON attrelid = r.oid AND attnum = objsubid
	UNION ALL
	SELECT 9, 'a grant', '', format('GRANT %s%s ON %s TO %s%s', privilege_type, columns, name,
		CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
	FROM r, acl WHERE grantee <> relowner
	UNION ALL
	SELECT 10, 'the privileges', '', format('REVOKE %s ON %s FROM %s', privilege_type, name, relowner::regrole)
	FROM r, aclexplode(acldefault('r', relowner)) AS usual
	WHERE relacl IS NOT NULL AND NOT EXISTS (SELECT FROM acl WHERE columns = '' AND (acl.grantee, acl.privilege_type) = (relowner, usual.privilege_type))
	UNION ALL
	SELECT 8, 'the owner', '', format('ALTER %s %s OWNER TO %s', kind, name, relowner::regrole) FROM r WHERE pg_get_userbyid(relowner) <> current_user
) AS attached (position, what, remove, restore) ORDER BY position, restore`

func (d dialect) attachments(ctx context.Context, relation string) (stdsql.Luggage, error) {
	return stdsql.ReadLuggage(ctx, d.conn, attachmentsQuery, relation, relation)
}

// copyGrants takes row security along, without which a grant would show more rows than it did.
func (d dialect) copyGrants(ctx context.Context, step evolve.CopyGrants) ([]load.Statement, error) {
	attached, err := stdsql.ReadLuggage(ctx, d.conn, attachmentsQuery, stdsql.Table(step.From), stdsql.Table(step.To))
	var copied stdsql.Luggage
	for _, c := range attached {
		if slices.ContainsFunc([]string{"the row security ", "the policy ", "a grant "}, func(what string) bool { return strings.HasPrefix(c.What, what) }) {
			copied = append(copied, stdsql.Carried{What: c.What, Restore: c.Restore})
		}
	}
	return copied.Around(), err
}

// expressions returns a table's triggers and policies, which like views keep a column from changing its type.
func (d dialect) expressions(ctx context.Context, table evolve.Name) (stdsql.Luggage, error) {
	attached, err := d.attachments(ctx, stdsql.Table(table))
	return slices.DeleteFunc(attached, func(c stdsql.Carried) bool {
		return !strings.HasPrefix(c.What, "the trigger ") && !strings.HasPrefix(c.What, "the policy ")
	}), err
}

// views returns the views that need a table, or one column of it, each followed by its attachments.
func (d dialect) views(ctx context.Context, table evolve.Name, column string) (stdsql.Luggage, error) {
	views, err := stdsql.ReadLuggage(ctx, d.conn, viewsQuery, stdsql.Table(table), column)
	if err != nil {
		return nil, err
	}
	var luggage stdsql.Luggage
	for _, view := range views {
		name := strings.TrimPrefix(view.What, "the view ")
		cleared, err := d.clearGrants(ctx, name)
		if err != nil {
			return nil, err
		}
		attached, err := d.attachments(ctx, name)
		if err != nil {
			return nil, err
		}
		luggage = append(append(append(luggage, view), cleared...), attached...)
	}
	return luggage, nil
}
