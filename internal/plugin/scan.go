package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/plimsoll-io/plimsoll/artifacts"
	"github.com/plimsoll-io/plimsoll/internal/plugin/lint"
	"github.com/plimsoll-io/plimsoll/internal/plugin/scan"
)

func (p *plugin) scanCommand() *cobra.Command {
	var files, enforceIn []string
	var values, roles bool
	cmd := &cobra.Command{
		Use:   "scan",
		Short: "Show what is protected, what the catalogue could protect, and what is left",
		Long: "Scan only reads, and needs no Plimsoll in the cluster. The exit code is 0 whatever it finds, " +
			"1 when a part of the files is broken, and 2 when it could not run.",
		Example: `  # Look at a cluster, then install with what the catalogue recognises
  kubectl plimsoll scan -A
  kubectl plimsoll scan -A --values > values.new && mv values.new values.yaml

  # The same values, enforced in one more namespace
  kubectl plimsoll scan -A --values --enforce-in shop > values.new && mv values.new values.yaml

  # Look at a chart, with no cluster
  helm template ./chart | kubectl plimsoll scan -f -`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if (values || roles) && p.output == "json" {
				return errors.New("--values and --starter-roles print YAML; -o json alone has both, as .values and .starterRoles")
			}
			if len(enforceIn) > 0 && !values {
				return errors.New("--enforce-in changes only what --values prints, so give that too")
			}
			report, err := p.scan(cmd.Context(), files)
			if err == nil && len(enforceIn) > 0 {
				err = report.Values.EnforceIn(enforceIn)
			}
			switch {
			case err != nil:
				return err
			case values && report.ValuesUnknown:
				return errors.New("you may not list ScalingRoleTemplates, so the values would switch off the entries that are on")
			case values:
				printProblems(p.ErrOut, notRead, report.Unread)
				err = printDocuments(p.Out, report.Values)
			case roles:
				printProblems(p.ErrOut, notRead, report.Unread)
				err = printDocuments(p.Out, report.StarterRoles...)
			case p.output == "":
				if len(report.Groups) == 0 && len(files) == 0 && !p.allNamespaces {
					fmt.Fprintln(p.ErrOut, "Only one namespace was scanned; -A scans them all.")
				}
				err = p.printScan(report)
			default:
				err = p.print(report, nil)
			}
			if err == nil && slices.ContainsFunc(report.Unread, func(p lint.Problem) bool { return p.File != "" }) {
				return errProblems
			}
			return err
		},
	}
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, "Scan a file, a directory or - for standard input, and no cluster; may be repeated")
	cmd.Flags().BoolVar(&values, "values", false, "Print only the chart's values: the entries that are on, and those that would protect more")
	cmd.Flags().BoolVar(&roles, "starter-roles", false, "Print only a starter role for each StatefulSet or custom resource that has no role and no product's entry")
	cmd.Flags().StringSliceVar(&enforceIn, "enforce-in", nil, "With --values, enforce every entry in these namespaces too")
	cmd.MarkFlagsMutuallyExclusive("values", "starter-roles")
	p.addAllNamespaces(cmd)
	return cmd
}

func (p *plugin) scan(ctx context.Context, files []string) (*scan.Report, error) {
	entries, err := artifacts.Catalogue()
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		c, err := p.connect()
		if err != nil {
			return nil, err
		}
		return scan.Cluster(ctx, c, entries, p.clock.Now())
	}
	linter := &lint.Linter{Namespace: cmp.Or(*p.config.Namespace, "default")}
	if err := p.readFiles(linter, files); err != nil {
		return nil, err
	}
	if linter.Objects() == 0 {
		fmt.Fprintln(p.ErrOut, "Warning: the input holds no Kubernetes object.")
	}
	return scan.Files(ctx, linter, entries, p.clock.Now())
}
