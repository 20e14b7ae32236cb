package main

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"segue/taps/internal/capture"
)

// selectingStages choose and order documents, and leave each as it is.
var selectingStages = []string{"$match", "$sort", "$limit", "$skip", "$sample"}

// viewTracer gathers what a view's pipeline reads.
type viewTracer struct {
	database string
	reads    []capture.Relation
	// moved are the top-level fields whose values the pipeline puts elsewhere. "" stands for whole documents.
	moved   []string
	changes bool
}

// viewOrigins says which collections a view reads, and which of their fields may appear under other names.
func viewOrigins(database, viewOn string, pipeline bson.RawValue) *capture.Origins {
	t := &viewTracer{database: database, reads: []capture.Relation{{Schema: database, Name: viewOn}}}
	stages, _ := pipeline.ArrayOK()
	t.pipeline(stages)
	document := capture.Origin{Computed: t.changes}
	for _, read := range t.reads {
		for _, field := range t.moved {
			document.Add(capture.Origin{From: []capture.ColumnOf{{Relation: read, Column: field}}})
		}
	}
	return &capture.Origins{Reads: t.reads, Columns: []capture.Origin{document}}
}

func (t *viewTracer) pipeline(stages bson.RawArray) {
	values, _ := stages.Values() // The server has validated it.
	for _, value := range values {
		stage, _ := value.DocumentOK()
		elements, _ := stage.Elements()
		for _, element := range elements {
			if !slices.Contains(selectingStages, element.Key()) {
				t.changes = true
				t.value(element.Key(), element.Value())
			}
		}
	}
}

// value looks through a stage for the paths of fields, and for the names of other collections.
func (t *viewTracer) value(key string, value bson.RawValue) {
	if key == "$lookup" || key == "$graphLookup" || key == "$facet" || key == "$getField" || key == "$geoNear" {
		t.moved = append(t.moved, "")
	}
	if text, ok := value.StringValueOK(); ok {
		field, _, _ := strings.Cut(text, ".")
		switch {
		case key == "from" || key == "coll" || key == "$unionWith":
			t.reads = append(t.reads, capture.Relation{Schema: t.database, Name: text})
		case field == "$$ROOT" || field == "$$CURRENT":
			t.moved = append(t.moved, "")
		}
		if strings.HasPrefix(field, "$") {
			t.moved = append(t.moved, field[1:])
		}
	}
	if value.Type == bson.TypeEmbeddedDocument || value.Type == bson.TypeArray {
		elements, _ := bson.Raw(value.Value).Elements()
		for _, element := range elements {
			t.value(element.Key(), element.Value())
		}
	}
}
