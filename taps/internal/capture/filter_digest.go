package capture

// filterDigest is schemas.Identity.Filter. It is made from the short fingerprints of the two settings, so
// it tells no more about them than the state does.
func (l layout) filterDigest() string {
	if l.Filter == "" && l.HashKey == "" {
		return ""
	}
	return fingerprint(l.Filter + "/" + l.HashKey)
}
