// Package schema defines Odograph's records and their bytes: validation, the
// canonical encoding, row keys and the block codec.
//
// Points and order events form sets. Two records are the same exactly when their
// canonical encodings are, and that encoding breaks every tie after time and id.
//
// This is the only code that builds or parses key bytes. It does no I/O and knows
// no store. docs/format.md describes the bytes, and testdata holds the golden
// vectors that the Java decoder is tested against too.
package schema
