package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/unirealtime/unirealtime/gateway"
)

// storeFlags say where a store is.
type storeFlags struct {
	dataFlag
	Database string `placeholder:"URL" help:"A postgres:// URL. The default is SQLite in the data folder."`
}

func (s *storeFlags) store() gateway.Config {
	return gateway.Config{Data: s.folder(), Database: s.Database}
}

type exportCommand struct {
	File string `arg:"" optional:"" default:"-" help:"Where to write the backup. The default is standard output."`
	storeFlags
}

// Run puts a file in place only once it is whole, so that a failure leaves the last backup as it was.
func (c *exportCommand) Run() error {
	if c.File == "-" {
		return gateway.Export(context.Background(), c.store(), os.Stdout)
	}
	file, err := os.CreateTemp(filepath.Dir(c.File), ".export-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(gateway.Export(context.Background(), c.store(), file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), c.File)
}

type importCommand struct {
	File string `arg:"" optional:"" default:"-" help:"The backup. The default is standard input."`
	storeFlags
}

func (c *importCommand) Run() (err error) {
	file := os.Stdin
	if c.File != "-" {
		if file, err = os.Open(c.File); err != nil {
			return err
		}
		defer file.Close()
	}
	rows, err := gateway.Import(context.Background(), c.store(), file)
	if err == nil {
		_, err = fmt.Printf("Imported %d rows. Secrets are not part of a backup: keep the same ones, or tokens must be made anew.\n", rows)
	}
	return err
}
