// Package yamlschema writes a JSON Schema for what package yamlfile reads into a
// struct. It takes descriptions and choices from the module's source, so it runs
// when the schema is generated, and is no part of any program.
//
// The schema is as lenient as the reader: it admits quoted numbers, unquoted
// text, any letter case in choices, and a null for any value.
package yamlschema
