package plugin

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"

	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/yaml"
)

// print prints a result as --output says, or else for people.
func (p *plugin) print(result any, forPeople func()) error {
	switch p.output {
	case "json":
		encoder := json.NewEncoder(p.Out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	case "yaml":
		data, err := yaml.Marshal(result)
		if err == nil {
			_, err = p.Out.Write(data)
		}
		return err
	}
	forPeople()
	return nil
}

type colour int

const (
	bold   colour = 1
	red    colour = 31
	yellow colour = 33
)

// paint colours text on a terminal. In a table it suits only the last column, since the
// codes count towards a cell's width.
func (p *plugin) paint(c colour, s string) string {
	if s == "" || os.Getenv("NO_COLOR") != "" || !printers.AllowsColorOutput(p.Out) {
		return s
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", c, s)
}

func limitText(limit *int32) string {
	if limit == nil {
		return "none"
	}
	return strconv.Itoa(int(*limit))
}
