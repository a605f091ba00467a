// Package loaders turns files and streams into points and order events: delimited text,
// NDJSON and JSON, GeoJSON, OGC MF-JSON, GPX and Parquet, gzipped or not.
//
// Each format is cut into rows of named cells. A layout says which cell is which field,
// and one reader for points and one for orders make records of the rows, so every format
// reads ids, times and coordinates alike. A row that cannot be read is a Reject, a file
// that cannot be read is a Failure, and neither stops the rest. What is ambiguous is never
// guessed: the message names the flag of odograph load that settles it.
//
// Records go to a sink in large batches. The package knows no server and no store.
package loaders
