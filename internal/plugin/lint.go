package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/plugin/lint"
	"github.com/plimsoll-io/plimsoll/internal/plugin/snapshot"
)

const softMemoryLimit = 448 << 20

type lintOptions struct {
	files       []string
	live        bool
	topology    string
	maxReplicas int32
}

func (p *plugin) lintCommand() *cobra.Command {
	var o lintOptions
	cmd := &cobra.Command{
		Use:   "lint -f FILE|DIR|-",
		Short: "Check roles, autoscalers and counts before they ship",
		Long:  "The exit code is 0 when all is well, 1 when there are problems, and 2 when lint could not run.",
		Example: `  # In CI, with no cluster
  helm template ./chart | kubectl plimsoll lint -f - -f roles/

  # What would these roles find in a cluster that does not have Plimsoll yet?
  kubectl plimsoll lint --live -A -f roles/`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := p.lint(cmd.Context(), o)
			if err != nil {
				return err
			}
			if report.Objects == 0 && !o.live {
				fmt.Fprintln(p.ErrOut, "Warning: the input holds no Kubernetes object.")
			}
			if err := p.print(report, func() { p.printReport(report) }); err != nil || len(report.Problems) == 0 {
				return err
			}
			return errProblems
		},
	}
	cmd.Flags().StringArrayVarP(&o.files, "filename", "f", nil, "A file, a directory to search, or - for standard input; may be repeated")
	cmd.Flags().BoolVar(&o.live, "live", false, "Check the cluster's workloads and autoscalers too")
	cmd.Flags().StringVar(&o.topology, "topology", "", "What expressions see as cluster.singleNode: single-node or multi-node")
	cmd.Flags().Int32Var(&o.maxReplicas, "max-replicas", 0, "The cluster's cap on each group")
	p.addAllNamespaces(cmd)
	return cmd
}

func (p *plugin) lint(ctx context.Context, o lintOptions) (report lint.Report, err error) {
	switch {
	case len(o.files) == 0 && !o.live:
		return report, errors.New("give -f with a file, a directory or -")
	case !slices.Contains([]string{"", "single-node", "multi-node"}, o.topology):
		return report, fmt.Errorf("--topology is %q; use single-node or multi-node", o.topology)
	case o.maxReplicas < 0:
		return report, errors.New("--max-replicas must not be negative")
	}
	// Offline, the result does not depend on a kubeconfig.
	linter := &lint.Linter{Namespace: cmp.Or(*p.config.Namespace, "default")}
	var c snapshot.Cluster
	if o.live {
		if c, err = p.connect(); err != nil {
			return report, err
		}
		linter.Namespace = cmp.Or(c.Namespace, linter.Namespace)
	}
	if err := p.readFiles(linter, o.files); err != nil {
		return report, err
	}
	cluster := lint.Cluster{Snapshot: &snapshot.Snapshot{Now: p.clock.Now()}, Live: o.live}
	if o.live {
		if err := loadLive(ctx, c, &cluster, linter); err != nil {
			return report, err
		}
	}
	if o.topology != "" {
		cluster.SingleNode = new(o.topology == "single-node")
	}
	cluster.MaxReplicas = cmp.Or(o.maxReplicas, cluster.MaxReplicas)
	return linter.Finish(ctx, cluster)
}

func (p *plugin) readFiles(linter *lint.Linter, files []string) (err error) {
	// Left to itself, the collector lets the heap grow to twice what is in use, which a small CI job may not have.
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	for _, file := range files {
		if file == "-" {
			err = linter.Read("<stdin>", p.In)
		} else {
			err = linter.ReadPath(file)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func loadLive(ctx context.Context, c snapshot.Cluster, cluster *lint.Cluster, linter *lint.Linter) error {
	if err := c.LoadRoles(ctx, cluster.Snapshot); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	// Without them, a namespaceSelector is reported as unchecked.
	namespaces, err := listNamespaces(ctx, c)
	if err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	cluster.ListPods = c.Pods
	cluster.Find, cluster.NamespaceLabels = c.Objects(), map[string]map[string]string{}
	for _, namespace := range namespaces {
		cluster.NamespaceLabels[namespace.Name] = namespace.Labels
	}
	return c.LoadRest(ctx, cluster.Snapshot, linter.Kinds())
}

func (p *plugin) printReport(report lint.Report) {
	line := func(problem lint.Problem, label string) {
		where := "cluster"
		if problem.File != "" {
			where = fmt.Sprintf("%s:%d", text.Line(problem.File), problem.Line)
		}
		parts := []string{p.paint(bold, where), label, problem.Object, problem.Field, problem.Message}
		fmt.Fprintln(p.Out, strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ": "))
	}
	for _, problem := range report.Problems {
		line(problem, "")
		fmt.Fprintf(p.Out, "    %s %s\n", p.paint(yellow, "fix:"), problem.Fix)
	}
	for _, problem := range report.Unchecked {
		line(problem, "unchecked")
	}
	fmt.Fprintf(p.Out, "Objects read: %d. Problems: %d. Unchecked: %d.\n", report.Objects, len(report.Problems), len(report.Unchecked))
}
