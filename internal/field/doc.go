// Package field has what all settings share, wherever they are written: how a
// duration and an environment variable are spelt, and how a fault is told.
//
// A fault says which setting is wrong, why, and what to do about it. Validators
// make these errors without knowing where the setting came from, and a file
// loader uses the path to add the line.
package field
