package evolve

import (
	"fmt"
	"slices"
)

// Tables of several schemas may go to one. Where two have the same name, that of the source's default
// schema keeps it, and the other is called <schema>_<table>.

// defaultSchemas stand in for Identity.DefaultSchema, which other makers' taps do not send.
var defaultSchemas = []string{"", "public", "dbo", "main"}

// tableName chooses the physical name of a source table, and warns if another table has the one that it would expect.
func (d *draft) tableName(source Name) Name {
	plain := d.plainName(source)
	rival := Name{d.shape.identity().DefaultSchema, source.Table}
	if holder := d.holder(plain); holder != nil {
		rival = holder.Source
	} else if !d.shape.identity().Shadowed || !d.Naming.same(plain, d.plainName(rival)) {
		return plain
	}
	name := d.nameApart(source, rival)
	if name != d.Table.Name {
		d.warnOfNamesake(source, name, rival)
	}
	return name
}

// nameApart returns a name for source that neither rival nor any other remembered table has.
func (d *draft) nameApart(source, rival Name) Name {
	plain := d.plainName(source)
	if source.Schema != "" && source.Schema != rival.Schema {
		source = Name{source.Schema, source.Schema + "_" + source.Table}
	}
	return d.Naming.table(source, func(name Name) bool { return d.Naming.same(name, plain) || d.holder(name) != nil })
}

func (d *draft) warnOfNamesake(source, name, rival Name) {
	d.Warnings = append(d.Warnings, fmt.Sprintf("%s is loaded into %s, because the name %s is for %s", source, name, d.plainName(source), rival))
}

// moveNamesake frees the name of another maker's stream of the default schema. Such a tap may send the other schema's
// table first, so that one is renamed, provided that this run made it and so no query can rely on its name.
func (d *draft) moveNamesake(source Name) {
	plain := d.plainName(source)
	holder := d.holder(plain)
	if d.shape.Identity != nil || d.Displaced != nil || !slices.Contains(defaultSchemas, source.Schema) ||
		holder == nil || holder.Name != plain || !d.IsNew(holder) || slices.Contains(defaultSchemas, holder.Source.Schema) {
		return
	}
	moved := holder.clone()
	if moved.Name = d.nameApart(holder.Source, source); d.describe(moved.Name) != nil || d.claims(false).Has(moved.Name) {
		return
	}
	d.Displaced = moved
	d.run(RenameTable{plain, moved.Name})
	d.note(Change{Table: plain.String(), Change: "rename_table", From: plain.String(), To: moved.Name.String(), Risk: Green, Action: "renamed by the run that made it"})
	d.warnOfNamesake(holder.Source, moved.Name, source)
}
