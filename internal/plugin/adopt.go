package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plimsoll-io/plimsoll/internal/plugin/adopt"
	"github.com/plimsoll-io/plimsoll/internal/plugin/snapshot"
)

func (p *plugin) adoptCommand() *cobra.Command {
	var o adopt.Options
	cmd := &cobra.Command{
		Use:   "adopt (NAME | --all)",
		Short: "Point autoscalers at their Scalers, in place, without changing a count",
		Long: "NAME is a Scaler, a workload, a role or an autoscaler. adopt also takes shared ownership of the\n" +
			"workload's count, so that the count stays when replicas is dropped from its manifest.\n" +
			"The guard keeps an adopted autoscaler on its Scaler, so the chart that installs it needs no change.",
		Example: `  # See what to change in Git, then do it in the cluster
  kubectl plimsoll adopt --all --dry-run
  kubectl plimsoll adopt --all

  # Point every autoscaler back at its workload, also while Plimsoll is down
  kubectl plimsoll adopt --all -A --revert`,
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: p.completeNames(true),
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.Name = strings.Join(args, ""); (o.Name == "") != o.All {
				return errors.New("give either a NAME or --all")
			}
			return p.adopt(cmd.Context(), o)
		},
	}
	cmd.Flags().BoolVar(&o.All, "all", false, "Take every Scaler, whether or not it has an autoscaler yet")
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "Print the change for a Git repository, and change nothing")
	cmd.Flags().BoolVar(&o.Revert, "revert", false, "Point autoscalers back at their workloads")
	p.addAllNamespaces(cmd)
	return cmd
}

func (p *plugin) adopt(ctx context.Context, o adopt.Options) error {
	c, s, err := p.load(ctx)
	if o.Revert && errors.Is(err, errNotInstalled) {
		// A redirected autoscaler says itself where it came from.
		s = &snapshot.Snapshot{}
		err = c.LoadAutoscalers(ctx, s)
	}
	if err != nil {
		return err
	}
	if s.ScalersOff && !o.Revert {
		return errors.New("this installation has Scalers switched off; set the chart's scalers.enabled to true first")
	}
	adoptions, found, err := adopt.Run(ctx, c, s, o)
	if err != nil {
		return err
	} else if !found && !o.All {
		return fmt.Errorf("no Scaler%s has the name %q, or a workload, role or autoscaler of that name; see kubectl plimsoll status", inNamespace(c), o.Name)
	}
	if err := p.print(adoptions, func() { adopt.Print(p.Out, p.ErrOut, adoptions, o) }); err != nil {
		return err
	}
	if slices.ContainsFunc(adoptions, func(a adopt.Adoption) bool { return a.Problem != "" }) {
		return errProblems
	}
	return nil
}
