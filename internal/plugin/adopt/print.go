package adopt

import (
	"fmt"
	"io"

	"github.com/plimsoll-io/plimsoll/internal/model/text"
)

// Print says what was done, and what was not.
func Print(out, errOut io.Writer, adoptions []Adoption, o Options) {
	if len(adoptions) == 0 {
		fmt.Fprintln(errOut, "Nothing to change.")
	}
	for _, a := range adoptions {
		if a.Problem != "" {
			fmt.Fprintf(errOut, "Scaler %s/%s: %s\n", a.Namespace, a.Scaler, a.Problem)
			continue
		}
		for _, note := range a.Notes {
			fmt.Fprintln(out, "#", text.Line(note))
		}
		for _, g := range a.shared {
			if g.Entry != nil && g.Entry.Counts.List {
				fmt.Fprintf(out, "# %s %s/%s: %s is in a list, which a sync may put back whole; see docs/operators.md.\n", g.Holder.Kind.Kind, a.Namespace, g.Holder.Name, g.Field())
				continue
			}
			format := "%s %s/%s: %s may now be dropped from its manifest\n"
			if o.DryRun {
				format = "# %s %s/%s: run adopt, then drop %s from its manifest.\n"
			}
			fmt.Fprintf(out, format, g.Holder.Kind.Kind, a.Namespace, g.Holder.Name, g.Field())
		}
		switch ref := a.ScaleTargetRef; {
		case ref == nil:
		case o.DryRun:
			fmt.Fprintf(out, "---\napiVersion: %s\nkind: %s\nmetadata:\n  namespace: %q\n  name: %q\nspec:\n  scaleTargetRef:\n    apiVersion: %s\n    kind: %s\n    name: %q\n",
				a.moved.APIVersion, a.moved.Kind, a.Namespace, a.moved.Name, ref.APIVersion, ref.Kind, ref.Name)
		default:
			fmt.Fprintf(out, "%s %s/%s now targets %s %s\n", a.moved.Kind, a.Namespace, a.moved.Name, ref.Kind, ref.Name)
		}
	}
}
