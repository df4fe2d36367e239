// Command grafana writes the files in dashboards/. Run it in this folder, with "go run .".
// It is a module of its own, to keep Grafana's SDK out of the gateway's dependencies.
package main

import (
	"encoding/json"
	"log"
	"os"
	"path/filepath"
)

const folder = "dashboards"

func (b board) path() string { return filepath.Join(folder, b.name+".json") }

func (b board) json() ([]byte, error) {
	built, err := b.builder().Build()
	if err != nil {
		return nil, err
	}
	data, err := json.MarshalIndent(built, "", "  ")
	return append(data, '\n'), err
}

func main() {
	for _, b := range boards {
		data, err := b.json()
		if err == nil {
			err = os.WriteFile(b.path(), data, 0o644)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}
