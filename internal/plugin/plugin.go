// Package plugin is kubectl plimsoll.
package plugin

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/plugin/snapshot"
	"github.com/plimsoll-io/plimsoll/internal/version"
)

// The exit codes besides 0.
const (
	exitProblems  = 1
	exitCannotRun = 2
)

// errProblems means that a command ran, and has said what it found wrong.
var errProblems = errors.New("there are problems")

var errNotInstalled = errors.New("the cluster has no ScalingRoles: Plimsoll is not installed")

type plugin struct {
	genericiooptions.IOStreams
	clock         clock.PassiveClock
	config        *genericclioptions.ConfigFlags
	allNamespaces bool
	output        string
}

// Run runs a command line, and returns its exit code.
func Run(ctx context.Context, argv []string, streams genericiooptions.IOStreams, clock clock.PassiveClock) int {
	p := &plugin{IOStreams: streams, clock: clock, config: genericclioptions.NewConfigFlags(true)}
	root := &cobra.Command{
		Use:           "plimsoll",
		Short:         "See roles and their bounds, scale in safe steps, check manifests, and move autoscalers over to Scalers",
		Version:       version.Get(),
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl plimsoll"},
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			if !slices.Contains([]string{"", "json", "yaml"}, p.output) {
				return fmt.Errorf("--output is %q; use json or yaml", p.output)
			}
			return nil
		},
	}
	p.config.AddFlags(root.PersistentFlags())
	root.PersistentFlags().StringVarP(&p.output, "output", "o", "", "Print json or yaml")
	_ = root.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"json", "yaml"}, cobra.ShellCompDirectiveNoFileComp))
	_ = root.RegisterFlagCompletionFunc("namespace", p.completeNamespaces)
	root.AddCommand(p.scanCommand(), p.statusCommand(), p.explainCommand(), p.refusalsCommand(), p.scaleCommand(), p.breakGlassCommand(), p.adoptCommand(), p.lintCommand())

	args := argv[1:]
	// kubectl completes a plugin's arguments by running it under this name.
	if strings.HasPrefix(filepath.Base(argv[0]), "kubectl_complete-") {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root.SetArgs(args)
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	switch err := root.ExecuteContext(ctx); {
	case errors.Is(err, errProblems):
		return exitProblems
	case err != nil:
		fmt.Fprintln(streams.ErrOut, "error:", text.Line(err.Error()))
		return exitCannotRun
	}
	return 0
}

func (p *plugin) addAllNamespaces(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&p.allNamespaces, "all-namespaces", "A", false, "Look in all namespaces")
}

func (p *plugin) connect() (c snapshot.Cluster, err error) {
	config, err := p.config.ToRESTConfig()
	if err != nil {
		return c, err
	}
	config.QPS, config.Burst = 50, 300
	config.WarningHandler = rest.NewWarningWriter(p.ErrOut, rest.WarningWriterOptions{Deduplicate: true})
	if !p.allNamespaces {
		if c.Namespace, _, err = p.config.ToRawKubeConfigLoader().Namespace(); err != nil {
			return c, err
		}
	}
	c.Skipped = func(err error) { fmt.Fprintln(p.ErrOut, "Warning: left out:", text.Line(err.Error())) }
	if c.Discovery, err = discovery.NewDiscoveryClientForConfig(config); err != nil {
		return c, err
	}
	c.Dynamic, err = dynamic.NewForConfig(config)
	return c, err
}

// loadRoles reads the roles alone.
func (p *plugin) loadRoles(ctx context.Context) (snapshot.Cluster, *snapshot.Snapshot, error) {
	c, err := p.connect()
	if err != nil {
		return c, nil, err
	}
	s := &snapshot.Snapshot{Now: p.clock.Now(), Find: c.Objects(), ListPods: c.Pods}
	if err = c.LoadRoles(ctx, s); apierrors.IsNotFound(err) {
		err = errNotInstalled
	}
	return c, s, err
}

// load reads the roles, their workloads and the autoscalers. None of it needs a running Plimsoll.
func (p *plugin) load(ctx context.Context) (snapshot.Cluster, *snapshot.Snapshot, error) {
	c, s, err := p.loadRoles(ctx)
	if err != nil {
		return c, nil, err
	}
	return c, s, c.LoadRest(ctx, s, sets.New[schema.GroupKind]())
}

// completeNames completes the names of roles and, if asked, of their groups.
func (p *plugin) completeNames(groups bool) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		var s snapshot.Snapshot
		names := sets.New[string]()
		if c, err := p.connect(); err == nil && len(args) == 0 && c.LoadRoles(cmd.Context(), &s) == nil {
			for _, role := range s.Inventory.AllRoles() {
				names.Insert(role.Name)
				for i := 0; groups && i < len(role.Status.Groups); i++ {
					names.Insert(role.Status.Groups[i].Name)
				}
			}
		}
		return completions(sets.List(names), prefix)
	}
}

func (p *plugin) completeNamespaces(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if c, err := p.connect(); err == nil {
		all, _ := listNamespaces(cmd.Context(), c)
		for _, namespace := range all {
			names = append(names, namespace.Name)
		}
	}
	return completions(names, prefix)
}

func listNamespaces(ctx context.Context, c snapshot.Cluster) ([]*corev1.Namespace, error) {
	c.Namespace = ""
	return snapshot.List[corev1.Namespace](ctx, c, corev1.SchemeGroupVersion.WithResource("namespaces"))
}

func completions(names []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) }), cobra.ShellCompDirectiveNoFileComp
}
