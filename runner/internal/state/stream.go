package state

// Stream returns the name under which a table has its bookmark.
func Stream(state []byte, table string) (string, error) {
	_, bookmarks := split(state)
	return findStream(bookmarks, table)
}
