package supervision

// SourceChanged begins a tap's message about a source that is not the database which its state was saved on.
const SourceChanged = "the source is another database"
