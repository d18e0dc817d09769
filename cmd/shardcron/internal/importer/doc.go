// Package importer turns the files of other schedulers into a jobs file.
//
// Each format has a reader that adds drafts of jobs to a conversion. A draft
// spells out every setting in which the source's behaviour is not the default
// here. What has no counterpart becomes a note, and what is wrong or ambiguous
// becomes a fault, which stops the import. The drafts are then checked by the SDK
// and written with their notes as comments.
//
// Notes and faults name keys and lines. They never quote a command, an address,
// a parameter or the value of an unknown key, as any of these may hold a secret.
package importer
