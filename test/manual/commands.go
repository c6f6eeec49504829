package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/plimsoll-io/plimsoll/test/cluster"
)

// Command is a command that a page shows.
type Command struct {
	Text string
	// Output is the lines that the page shows it printing.
	Output []string
}

var shellBlock = regexp.MustCompile("(?ms)^```(sh|console)\n(.*?)^```")

// Commands returns a page's commands in order. A block marked sh has one on each line. In one marked
// console they follow a $, and the other lines are output. A block marked bash is left out: it
// needs something of the reader's own, such as a registry.
func Commands(page string) (commands []Command, err error) {
	text, err := os.ReadFile(filepath.Join(cluster.Root(), page))
	for _, block := range shellBlock.FindAllStringSubmatch(string(text), -1) {
		for line := range strings.Lines(block[2]) {
			line = strings.TrimSuffix(line, "\n")
			typed, prompted := strings.CutPrefix(line, "$ ")
			switch last := len(commands) - 1; {
			case line == "" || strings.HasPrefix(line, "#"):
			case prompted || block[1] == "sh":
				commands = append(commands, Command{Text: typed})
			default:
				commands[last].Output = append(commands[last].Output, line)
			}
		}
	}
	return commands, err
}

// Fails reports whether the page shows the command failing.
func (c Command) Fails() bool {
	return len(c.Output) > 0 && strings.HasPrefix(c.Output[0], "Error")
}

// Printed reports whether some output has the page's lines, in order. Spacing does not count, and
// three dots stand for any text.
func (c Command) Printed(output string) bool {
	pattern := ""
	for _, line := range c.Output {
		pattern += strings.ReplaceAll(regexp.QuoteMeta(strings.Join(strings.Fields(line), " ")), `\.\.\.`, ".*") + ".*"
	}
	return regexp.MustCompile(pattern).MatchString(strings.Join(strings.Fields(output), " "))
}
