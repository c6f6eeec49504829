package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/planner"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/plugin/snapshot"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// lookPeriod is how often scale looks again while it waits, and askPeriod how often if that means asking pods.
const lookPeriod, askPeriod = time.Second, 3 * time.Second

type scaleOptions struct {
	name            string
	replicas        int32
	dryRun, confirm bool
	timeout         time.Duration
	// user is as conditions see it.
	user string
}

// journey is what scale has done, or would do.
type journey struct {
	Name  string        `json:"name"`
	From  int32         `json:"from"`
	To    int32         `json:"to"`
	Steps []journeyStep `json:"steps"`
	// Probes are those of the latest look.
	Probes []probeReport `json:"probes,omitempty"`
	// Problem says why it has not arrived.
	Problem string `json:"problem,omitempty"`
}

type journeyStep struct {
	From      int32 `json:"from"`
	To        int32 `json:"to"`
	Confirmed bool  `json:"confirmed,omitempty"`
}

func (p *plugin) scaleCommand() *cobra.Command {
	var o scaleOptions
	cmd := &cobra.Command{
		Use:   "scale NAME --replicas N",
		Short: "Take a count to N in the steps that its roles allow",
		Long: "NAME is a Scaler, a workload, or a role with one group, and may be given as KIND/NAME. scale shows each step and what it waits for.\n" +
			"It keeps no state, so it can be interrupted and run again. It exits with 1 if it does not arrive.",
		Example: `  # See the steps, then take them
  kubectl plimsoll scale etcd --replicas 3 --dry-run
  kubectl plimsoll scale etcd --replicas 3`,
		Args: cobra.ExactArgs(1), ValidArgsFunction: p.completeNames(true),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch o.name = args[0]; {
			case !cmd.Flags().Changed("replicas") || o.replicas < 0:
				return errors.New("give --replicas with a count that is not negative")
			case o.timeout < 0:
				return errors.New("--timeout must not be negative")
			}
			j := journey{Name: o.name, From: -1, To: o.replicas, Steps: []journeyStep{}}
			if err := p.scale(cmd.Context(), o, &j); err != nil {
				return err
			}
			err := p.print(j, func() { p.printArrival(j, o) })
			if err == nil && j.Problem != "" {
				return errProblems
			}
			return err
		},
	}
	cmd.Flags().Int32Var(&o.replicas, "replicas", 0, "The count to end at")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "Show the steps that a healthy role would take, and change nothing")
	cmd.Flags().BoolVar(&o.confirm, "confirm", false, "Confirm each step, which lifts the step rules that a confirmation lifts")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 0, "How long to go on, such as 30m (default: for ever)")
	return cmd
}

// progress shows a line as things happen. With --output it goes to standard error.
func (p *plugin) progress(format string, args ...any) {
	out := p.Out
	if p.output != "" {
		out = p.ErrOut
	}
	fmt.Fprintln(out, text.Line(fmt.Sprintf(format, args...)))
}

func (p *plugin) printArrival(j journey, o scaleOptions) {
	if j.Problem != "" {
		fmt.Fprintf(p.ErrOut, "%s cannot get to %d: %s\n", j.Name, j.To, text.Line(j.Problem))
	} else if !o.dryRun || len(j.Steps) == 0 {
		fmt.Fprintf(p.Out, "%s is at %d.\n", j.Name, j.To)
	}
}

func (p *plugin) scale(ctx context.Context, o scaleOptions, j *journey) error {
	if o.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, o.timeout, fmt.Errorf("--timeout of %s is up", o.timeout))
		defer cancel()
	}
	for awaited := ""; ; {
		waiting, done, err := p.takeStep(ctx, o, j)
		if ctx.Err() != nil {
			j.Problem = strings.TrimSuffix(fmt.Sprintf("%v, while %s", context.Cause(ctx), awaited), ", while ") + ". Run it again to go on."
			return nil
		} else if done || err != nil {
			return err
		}
		if waiting != "" && waiting != awaited {
			p.progress("Waiting: %s.", waiting)
		}
		if awaited = waiting; waiting != "" {
			period := lookPeriod
			if len(j.Probes) > 0 {
				period = askPeriod
			}
			select {
			case <-ctx.Done():
			case <-time.After(period):
			}
		}
	}
}

// takeStep looks at the cluster, and takes the step that passes now. If none does, it says what to wait for.
func (p *plugin) takeStep(ctx context.Context, o scaleOptions, j *journey) (waiting string, done bool, err error) {
	c, s, err := p.loadAsking(ctx)
	if err != nil {
		return "", false, err
	}
	subject, err := findSubject(ctx, s, c.Namespace, o.name)
	if err != nil {
		return "", false, err
	}
	current, _ := subject.Counts()
	if j.From < 0 {
		j.From = current
		p.warnOfHelm(subject, o)
	}
	if current == o.replicas {
		return "", true, nil
	} else if o.confirm && len(subject.Groups) > 1 {
		return "", false, fmt.Errorf("--confirm is for one group; name one of [%s]", strings.Join(workloads.Names(subject.Groups), ", "))
	}
	plan, err := p.planNext(ctx, c, subject, &o, j)
	if err != nil {
		return "", false, err
	}
	// No step is taken on a way that does not lead there.
	foreseen, obstacle := foresee(subject, plan, o)
	if o.dryRun {
		if len(plan.Steps) == 0 && plan.Cause.Passing {
			p.progress("It would wait first: %s.", plan.Cause.Why)
		}
		for _, step := range foreseen {
			p.progress("%s would go from %d to %d.", subject.Name, step.From, step.To)
		}
		j.Steps = append(j.Steps, foreseen...)
	}
	if j.Problem = obstacle; obstacle != "" || o.dryRun {
		return "", true, nil
	} else if len(plan.Steps) == 0 {
		return plan.Cause.Why, false, nil
	}

	served, err := s.Checker().Scaler(ctx, c.Namespace, subject.Name)
	if err != nil {
		return "", false, err
	}
	granted, err := writeStep(ctx, c, subject, plan, served != nil && served.Groups[0].Same(subject.Groups[0]))
	switch {
	// The server knows of steps in flight, and of the latest, before any status shows them.
	case apierrors.IsConflict(err), apierrors.IsTooManyRequests(err), apierrors.IsServiceUnavailable(err), apierrors.HasStatusCause(err, bounds.RefusalCause):
		return err.Error(), false, nil
	case err != nil:
		return "", false, err
	case granted == current:
		return "the server has held the step back", false, nil
	}
	j.Steps = append(j.Steps, journeyStep{From: current, To: granted, Confirmed: plan.Confirmed})
	p.progress("%s: %d to %d.", subject.Name, current, granted)
	return "", false, nil
}

// warnOfHelm says, before any step, what the next helm upgrade will make of the new count.
func (p *plugin) warnOfHelm(subject *bounds.Scaler, o scaleOptions) {
	if current, _ := subject.Counts(); current != o.replicas && subject.Groups[0].Holder.Release != "" {
		fmt.Fprintln(p.ErrOut, text.Line(fmt.Sprintf("Warning: %s is of Helm release %s. If its chart sets the count, set that to %d in the release's values before the next helm upgrade. "+
			"An upgrade to any other count will conflict with this one, and need --force-conflicts.", subject.Name, subject.Groups[0].Holder.Release, o.replicas)))
	}
}

// planNext plans the next step, and shows what the pods were asked where that is news.
func (p *plugin) planNext(ctx context.Context, c snapshot.Cluster, subject *bounds.Scaler, o *scaleOptions, j *journey) (plan planner.Plan, err error) {
	if o.user, err = userFor(ctx, c, subject.View); err != nil {
		return plan, err
	}
	plan, err = bounds.WithPods(ctx, subject.View, func() (planner.Plan, bool) {
		plan := planStep(subject, subject.State(), *o)
		return plan, plan.NeedsPods
	})
	probes := probesOf(subject.View)
	for _, r := range probes {
		if !slices.Contains(j.Probes, r) {
			p.progress("Asked %s %s: it %s.", r.Pod, r.Asked, r.outcome())
		}
	}
	j.Probes = probes
	return plan, err
}

// writeStep writes a plan's count through the Scaler if there is one, and else to the workload.
func writeStep(ctx context.Context, c snapshot.Cluster, subject *bounds.Scaler, plan planner.Plan, hasScaler bool) (granted int32, err error) {
	g := subject.Groups[0]
	objects, name := c.Dynamic.Resource(g.Holder.Kind.GVR()).Namespace(c.Namespace), g.Holder.Name
	if value := g.Confirming(plan.Granted); plan.Confirmed && len(subject.Groups) == 1 {
		// The same value may be there, and spent. Removing it first makes it new.
		if err := cmp.Or(annotate(ctx, objects, name, plimsoll.ConfirmScaleAnnotation, ""), annotate(ctx, objects, name, plimsoll.ConfirmScaleAnnotation, value)); err != nil {
			return 0, err
		}
	}
	if !hasScaler && g.Entry != nil {
		return writeEntry(ctx, objects, g, plan.Granted)
	} else if hasScaler {
		objects, name = c.Dynamic.Resource(scalers).Namespace(c.Namespace), subject.Name
	}
	scale, err := objects.Get(ctx, name, metav1.GetOptions{}, "scale")
	if err != nil {
		return 0, err
	}
	seen, _ := subject.Counts()
	if n, _, _ := unstructured.NestedInt64(scale.Object, "spec", "replicas"); n != int64(seen) {
		return 0, errChanged
	}
	scale.Object["spec"] = map[string]any{"replicas": int64(plan.Granted)}
	if scale, err = objects.Update(ctx, scale, metav1.UpdateOptions{FieldManager: pluginManager}, "scale"); err != nil {
		return 0, err
	}
	n, _, err := unstructured.NestedInt64(scale.Object, "spec", "replicas")
	return int32(n), err
}

func writeEntry(ctx context.Context, objects dynamic.ResourceInterface, g *workloads.Group, replicas int32) (granted int32, err error) {
	// Confirming has made a new version.
	now, err := objects.Get(ctx, g.Holder.Name, metav1.GetOptions{})
	if err != nil {
		return 0, err
	}
	if !slices.Contains(g.Entry.Counts.Entries(now.Object), *g.Entry) {
		return 0, errChanged
	}
	if now, err = objects.Patch(ctx, g.Holder.Name, types.JSONPatchType, g.Entry.Patch(now.GetResourceVersion(), replicas), metav1.PatchOptions{FieldManager: pluginManager}); err != nil {
		return 0, err
	}
	for _, entry := range g.Entry.Counts.Entries(now.Object) {
		if entry.Key == g.Key() {
			granted = entry.Replicas
		}
	}
	return granted, nil
}

var errChanged = apierrors.NewConflict(schema.GroupResource{Resource: "scale"}, "", errors.New("somebody else has changed the count"))
