package main

import (
	_ "embed"
	"os"

	"github.com/spf13/cobra"
)

// schema is written by go generate ./sdk.
//
//go:embed schema.json
var schema []byte

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of a config file, for editors",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := os.Stdout.Write(schema)
			return err
		},
	}
}
