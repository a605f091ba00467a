package schema

// TrackKeysEnd returns a key past every row of a track table: UTF-8 has no such byte.
func TrackKeysEnd() []byte { return []byte{0xFF} }
