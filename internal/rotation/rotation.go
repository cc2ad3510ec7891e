// Package rotation has the patterns of the marks that a rotation puts in a log's name. They group files on a disk,
// and the records of a shipper that name their file.
package rotation

const (
	// Date matches 20261225, 2026-12-25_17, 2026-12-25T17-50-01.120, and 2026-12-25-3 or 20261225_003 for a day's third part.
	Date = `20\d\d[-_.]?\d\d[-_.]?\d\d(?:[-_.T]?\d\d){0,5}(?:[-.]\d{1,3}|_\d{3})?`
	// BeforeDate matches what stands between a name and its date. pm2 writes two underscores.
	BeforeDate = `(?:[-_.]|__)`
	// Number matches the 2 of app.log.2, and the old of app.log.old.
	Number = `\d{1,3}|old`
	// Extension matches the end of a name before which a mark may stand, as a group.
	Extension = `(\.(?:log|json|jsonl|ndjson|txt))`
	// Compressed matches the end of a compressed file's name.
	Compressed = `(?i)\.(?:gz|zst|bz2|xz)$`
)
