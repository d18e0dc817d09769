// Package yamlfile reads settings from YAML into structs, strictly, and says
// on which line each fault lies.
//
// The YAML library parses. This package walks the parsed tree beside the
// struct, because the library's own decoding names no field in its errors,
// prints values that may be secrets, and reads 010 as eight and 1.5 as one.
//
// Limits on size, nesting and aliases are checked before anything is decoded.
//
// Struct tags drive it:
//
//	yaml:"key"       the field's key; "-" hides it and ",inline" lifts a struct's fields
//	nonzero:"remedy" refuses a written zero, which would silently mean the default
//	commas:"true"    lets a list be written as one value, with commas between its items
//	secret:"true"    keeps unknown keys beside the field out of errors, as they may be part of it
package yamlfile
