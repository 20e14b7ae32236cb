package main

import (
	"cmp"
	"context"
	"os"
	"slices"

	"segue/protocol"
	"segue/protocol/command"
	"segue/protocol/supervision"
	"segue/runner/internal/console"
	"segue/runner/internal/pipeline"
	"segue/runner/internal/supervise"
)

// recalled is a pipeline given as two URLs, with what its destination remembers of it.
type recalled struct {
	pipeline.Sync
	// stored is nil if the pipeline has never run.
	stored *supervision.StoredPipeline
	// siblings are the other pipelines between the same two databases, and selected are the tables that
	// this one would read. They are looked up only if its derived name is new to the destination.
	siblings []supervision.StoredPipeline
	selected []string
	// hardDeleteGiven tells --hard-delete=false from no flag.
	hardDeleteGiven bool
}

// recall finds the pipeline that the arguments mean, and fills in the flags that they leave out. A derived name
// changes with a URL's spelling, so an unknown one gives way to the pipeline that has the same source and tables.
// After an error, the result is the pipeline as it was given.
func recall(ctx context.Context, in *command.Invocation, given pipeline.Sync) (*recalled, error) {
	r := &recalled{Sync: given, hardDeleteGiven: in.IsSet("hard-delete")}
	session, err := r.session()
	if err != nil {
		return r, err
	}
	all, err := session.StoredPipelines(ctx)
	if err != nil {
		return r, err
	}
	if stored := all.Find(session.Pipeline.Name); stored != nil {
		r.resume(*stored)
		return r, nil
	}
	if given.Name != "" || len(all.Pipelines) == 0 {
		return r, nil
	}
	source, err := session.CheckSource(ctx)
	if err != nil {
		return r, err
	}
	for _, table := range source.Tables {
		r.selected = append(r.selected, table.Schema+"-"+table.Table)
	}
	r.siblings = slices.DeleteFunc(all.Pipelines, func(p supervision.StoredPipeline) bool { return !supervision.IsSameServer(p.Server, source.Server) })
	// Of several twins, the one that reads the log may have a slot.
	for _, twin := range r.siblings {
		if r.isTwin(twin) && (r.stored == nil || twin.Method == "log") {
			r.stored = &twin
		}
	}
	if r.stored != nil {
		r.resume(*r.stored)
	}
	return r, nil
}

func (r *recalled) session() (*supervise.Session, error) {
	p, err := r.Pipeline()
	if err != nil {
		return nil, err
	}
	return sessionOn(p, console.New(os.Stderr)), nil
}

// sessionDespite passes on the error of recall, beside a session unless the arguments themselves are wrong.
func (r *recalled) sessionDespite(failure error) (*supervise.Session, error) {
	session, err := r.session()
	return session, cmp.Or(err, failure)
}

// recallForRun is recall for a command that may start a new pipeline.
func recallForRun(ctx context.Context, in *command.Invocation) (*recalled, error) {
	r, err := recall(ctx, in, syncOf(in, in.Args().Slice()))
	if err == nil {
		err = r.placeAmongSiblings(ctx)
	}
	if err == nil {
		r.resumeSlot(ctx)
	}
	return r, cmp.Or(err, refuseGuarded(r.stored))
}

// resumeSlot goes on by the log if the destination was removed or emptied, and its slot is still on the source.
func (r *recalled) resumeSlot(ctx context.Context) {
	if r.stored != nil || r.Method != "" {
		return
	}
	if session, err := r.session(); err == nil && session.HasSlot(ctx) {
		r.Method = "log"
		session.Log.Info("the source still has this pipeline's slot, so it goes on with --method log")
	}
}

// refuseGuarded keeps two URLs from running a pipeline that has guards. They can state none, so the tap would send everything.
func refuseGuarded(stored *supervision.StoredPipeline) error {
	if stored == nil || !stored.Guarded {
		return nil
	}
	return supervise.RefuseURLs(*stored)
}

// resume makes this the stored pipeline. With no word on its deletes they are marked, which loses no row.
func (r *recalled) resume(stored supervision.StoredPipeline) {
	r.stored, r.Continues = &stored, stored.Name
	last := cmp.Or(stored.Sync, &supervision.SyncOptions{Superseded: true})
	if last.Superseded {
		r.Method = cmp.Or(r.Method, stored.Method)
	}
	if r.Method = cmp.Or(r.Method, last.Method); !r.hardDeleteGiven {
		r.HardDelete = last.HardDelete
	}
}

// ranFromURLs reports whether two URLs can stand for a stored pipeline. A file may have settings that they would drop.
func ranFromURLs(p supervision.StoredPipeline) bool {
	if p.Sync == nil {
		return pipeline.IsDerivedName(p.Name)
	}
	return !p.Sync.Superseded
}

func (r *recalled) isTwin(p supervision.StoredPipeline) bool {
	return ranFromURLs(p) && r.overlaps(p) && (r.sameGlobs(p) || r.covers(p) && len(r.selected) == len(p.Tables))
}

func (r *recalled) sameGlobs(p supervision.StoredPipeline) bool {
	return p.Sync != nil && slices.Equal(p.Sync.Tables, r.Options().Tables)
}

func (r *recalled) overlaps(p supervision.StoredPipeline) bool {
	return slices.ContainsFunc(p.Tables, func(table string) bool { return slices.Contains(r.selected, table) })
}

func (r *recalled) covers(p supervision.StoredPipeline) bool {
	return !slices.ContainsFunc(p.Tables, func(table string) bool { return !slices.Contains(r.selected, table) })
}

func (r *recalled) exceeds(p supervision.StoredPipeline) bool {
	return slices.ContainsFunc(r.selected, func(table string) bool { return !slices.Contains(p.Tables, table) })
}

// namedByTables reports whether a sync with just these --table flags has run.
func (r *recalled) namedByTables() bool {
	return r.stored != nil && (r.siblings == nil || r.sameGlobs(*r.stored))
}

// placeAmongSiblings decides on a pipeline that is new to the destination. If it only adds tables to another,
// it continues that. It is refused if it would take tables from a pipeline that has a slot, or make a second slot.
func (r *recalled) placeAmongSiblings(ctx context.Context) error {
	if r.stored != nil || len(r.siblings) == 0 || len(r.selected) == 0 {
		return nil
	}
	overlapping := slices.DeleteFunc(slices.Clone(r.siblings), func(p supervision.StoredPipeline) bool { return !r.overlaps(p) })
	for _, sibling := range overlapping {
		// These arguments may be the sync that saved the file, spelled otherwise.
		if sibling.Sync != nil && sibling.File.KeepsBack() && (sibling.File.Limits != nil || r.exceeds(sibling)) {
			return supervise.RefuseURLs(sibling)
		}
	}
	if len(overlapping) == 1 && ranFromURLs(overlapping[0]) && r.covers(overlapping[0]) {
		r.resume(overlapping[0])
		return nil
	}
	session, err := r.session()
	if err != nil {
		return err
	}
	slots, err := session.Slots(ctx)
	for _, sibling := range r.siblings {
		i := slices.IndexFunc(slots, func(s supervision.Slot) bool {
			return s.Pipeline == sibling.Name && s.Status != supervision.SlotMissing
		})
		if i < 0 || !r.overlaps(sibling) && r.Options().Method != "log" {
			continue
		}
		remedy := "To continue it with just these tables, add --name " + sibling.Name + "."
		if !ranFromURLs(sibling) {
			remedy = "To continue it, run it as before, as with its pipeline file."
		}
		return protocol.Errorf(protocol.ExitUsage, "pipeline %s already replicates this source to this destination, and these arguments would start another beside its slot, %s", sibling.Name, slots[i].Name).
			WithRemedy("%s For a second pipeline with other tables, give --name a new name.", remedy)
	}
	return err
}
