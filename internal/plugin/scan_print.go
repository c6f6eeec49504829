package plugin

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/yaml"

	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/plugin/lint"
	"github.com/plimsoll-io/plimsoll/internal/plugin/scan"
)

const notRead = "Not read, so the scan may be incomplete"

func (p *plugin) printScan(report *scan.Report) error {
	if report.Plimsoll == scan.NotInstalled {
		fmt.Fprint(p.Out, "Plimsoll is not installed in this cluster.\n\n")
	}
	p.printGroups(report.Groups)
	for _, section := range []struct {
		title    string
		problems []lint.Problem
	}{{"Out of bounds", report.OutOfBounds}, {"Problems", report.Problems}, {"Unchecked", report.Unchecked}, {notRead, report.Unread}} {
		printProblems(p.Out, section.title, section.problems)
	}
	if len(report.Proposed) > 0 {
		fmt.Fprintf(p.Out, "\n%s\n", p.paint(bold, "# The chart's values, which --values prints alone. New, and under Audit: "+strings.Join(report.Proposed, ", ")))
		if err := printDocuments(p.Out, report.Values); err != nil {
			return err
		}
	}
	if n := len(report.StarterRoles); n > 0 {
		fmt.Fprintf(p.Out, "\nFor rules of your own, --starter-roles prints a role to edit for %d of the workloads.\n", n)
	}
	return nil
}

func (p *plugin) printGroups(groups []*scan.Group) {
	if len(groups) == 0 {
		fmt.Fprintln(p.Out, "Found no StatefulSet, no autoscaled workload, and nothing else that a role or the catalogue covers.")
		return
	}
	table, totals := printers.GetNewTabWriter(p.Out), map[scan.State]int{}
	fmt.Fprintln(table, "NAMESPACE\tWORKLOAD\tREPLICAS\tAUTOSCALERS\tROLES\tPRODUCT\tSTATE")
	for _, g := range groups {
		var autoscalers []string
		for _, a := range g.Autoscalers {
			autoscalers = append(autoscalers, strings.Replace(strings.ToLower(a.Kind), "horizontalpodautoscaler", "hpa", 1)+"/"+a.Name)
		}
		replicas, state := "", string(g.State)
		if g.Replicas != nil {
			replicas = fmt.Sprint(*g.Replicas)
		}
		if g.Note != "" {
			state += ": " + g.Note
		}
		for _, cell := range []string{
			g.Namespace, strings.TrimSpace(strings.ToLower(g.Kind) + "/" + g.Name + " " + g.Field), replicas,
			strings.Join(autoscalers, ","), strings.Join(g.Roles, ","), strings.Join(g.Products, ","),
		} {
			fmt.Fprint(table, cmp.Or(text.Line(cell), "-"), "\t")
		}
		if state = text.Line(state); g.State != scan.Protected {
			state = p.paint(yellow, state)
		}
		fmt.Fprintln(table, state)
		totals[g.State]++
	}
	_ = table.Flush()
	var summary []string
	for _, state := range scan.States {
		if totals[state] > 0 || state == scan.Protected {
			summary = append(summary, fmt.Sprintf("%s: %d.", state, totals[state]))
		}
	}
	fmt.Fprintf(p.Out, "\n%s\n", strings.Join(summary, " "))
}

func printProblems(out io.Writer, title string, problems []lint.Problem) {
	if len(problems) > 0 {
		fmt.Fprintf(out, "\n%s:\n", title)
	}
	for _, problem := range problems {
		parts := []string{"", problem.Object, problem.Field, problem.Message}
		if problem.File != "" {
			parts[0] = fmt.Sprintf("%s:%d", text.Line(problem.File), problem.Line)
		}
		fmt.Fprintf(out, "  %s\n", strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ": "))
		if problem.Fix != "" {
			fmt.Fprintf(out, "    fix: %s\n", problem.Fix)
		}
	}
}

func printDocuments[T any](out io.Writer, documents ...T) error {
	for i, document := range documents {
		data, err := yaml.Marshal(document)
		if err != nil {
			return err
		}
		if i > 0 {
			fmt.Fprintln(out, "---")
		}
		if _, err := out.Write(data); err != nil {
			return err
		}
	}
	return nil
}
