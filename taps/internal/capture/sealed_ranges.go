package capture

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/json"
	"slices"
)

// guardsKey reports whether the table is read in ranges of a key whose values are hashed or excluded.
// The settings count as well as the layout, which is the last run's until the catalog has been read.
func (s *Stream) guardsKey() bool {
	return slices.ContainsFunc(s.Source.KeyColumns(), func(i int) bool {
		column := s.Source.Columns[i]
		return slices.Contains(s.Hashed, column.ID) || slices.Contains(s.Omitted, column.ID) || slices.Contains(s.settings.HashColumns, column.Name)
	})
}

// savedRanges returns ranges as a state or a part may hold them. The bounds of a guarded key are encrypted under
// hash_key. With no hash_key they cannot be saved at all, and an interrupted pass starts again from the beginning.
func (s *Stream) savedRanges(ranges []Range) []Range {
	if len(ranges) == 0 || !s.guardsKey() {
		return ranges
	}
	if s.engine.settings.HashKey == "" {
		return []Range{{}}
	}
	sealer, saved := rangeCipher(s.engine.settings.HashKey), make([]Range, len(ranges))
	for i, r := range ranges {
		if r.After != nil || r.Through != nil {
			plain, _ := json.Marshal(r) // Strings always encode.
			saved[i].Sealed = sealer.Seal(nil, nil, plain, nil)
		}
	}
	return saved
}

// savedTable returns the stream's part of the state.
func (s *Stream) savedTable() *tracked {
	if s.Pass == nil || !s.guardsKey() {
		return s.tracked
	}
	saved, progress := *s.tracked, *s.Pass
	saved.Pass, progress.Ranges = &progress, s.savedRanges(progress.Ranges)
	return &saved
}

// unseal reverses savedRanges in place. It returns false if the ranges were saved under another hash_key.
func (s *Stream) unseal(ranges []Range) bool {
	for i, r := range ranges {
		if r.Sealed == nil {
			continue
		}
		plain, err := rangeCipher(s.engine.settings.HashKey).Open(nil, nil, r.Sealed, nil)
		if ranges[i] = (Range{}); err != nil || json.Unmarshal(plain, &ranges[i]) != nil {
			return false
		}
	}
	return true
}

const otherHashKey = "hash_key changed"

// rangeCipher is AES-256-GCM under a key of its own, which is derived from hash_key.
func rangeCipher(hashKey string) cipher.AEAD {
	// None of these fails with a key of this length.
	key, _ := hkdf.Key(sha256.New, []byte(hashKey), nil, "segue key ranges", 32)
	block, _ := aes.NewCipher(key)
	sealer, _ := cipher.NewGCMWithRandomNonce(block)
	return sealer
}
