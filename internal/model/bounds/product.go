package bounds

// This file evaluates the step rules that may read what a role's pods answer.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/plimsoll-io/plimsoll/internal/model/answers"
	"github.com/plimsoll-io/plimsoll/internal/model/expression"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// recall works out what each running pod is to be asked, and takes the answers of a moment ago if there are any.
func (p *podReading) recall(ctx context.Context) {
	role := p.role
	for _, list := range p.lists {
		for i := range list {
			if q, runs := answers.For(role.Object.Spec.Probe, &list[i]); runs {
				p.questions = append(p.questions, q)
			}
		}
	}
	if i := slices.IndexFunc(p.errs, func(err error) bool { return err != nil }); i >= 0 {
		role.Round = &answers.Round{Began: p.Now, Unknown: fmt.Sprintf("the pods of %s are not known: %s", role.Members[i].Name, brief(p.errs[i]))}
	} else if p.Asker == nil {
		role.Round = &answers.Round{Began: p.Now, Unknown: "there is no way to ask the pods from here"}
	} else if role.Round = p.Asker.Recall(ctx, p.questions); role.Round == nil {
		return
	}
	if role.Product.Asked = constraints.AskedNow; role.Round.Began.Before(p.Now) {
		role.Product.Asked = constraints.AskedEarlier
	}
}

// replies gives the round's, and notes in asks that an expression has wanted them.
func (p *podReading) replies(asks *bool) ([]answers.Reply, error) {
	*asks, p.consulted = true, true
	if round := p.role.Round; round == nil {
		return nil, errors.New("the pods have not been asked")
	} else if round.Unknown != "" {
		return nil, errors.New(round.Unknown)
	}
	return p.role.Round.Replies, nil
}

func (p *podReading) replyOf(pod string) *answers.Reply {
	for i := 0; p.role.Round != nil && i < len(p.role.Round.Replies); i++ {
		if reply := &p.role.Round.Replies[i]; reply.Pod == pod {
			return reply
		}
	}
	return nil
}

func silence(reply answers.Reply) error { return fmt.Errorf("pod %s %s", reply.Pod, reply.Silence) }

// withAnswers adds answers to some variables. One silent pod makes them unknown, unless some are enough.
func (p *podReading) withAnswers(vars expression.Variables, asks *bool, someAreEnough bool) expression.Variables {
	vars.Answers = func() (values []any, err error) {
		replies, err := p.replies(asks)
		var silent error
		for _, reply := range replies {
			if reply.Silence == "" {
				values = append(values, reply.Value)
			} else if silent == nil {
				silent = silence(reply)
			}
		}
		if someAreEnough && len(values) > 0 {
			return values, nil
		} else if someAreEnough {
			return nil, cmp.Or(err, silent, errors.New("no pod runs"))
		}
		return values, cmp.Or(err, silent)
	}
	return vars
}

// readProduct evaluates members, and makes onlyIf ready to be. It returns their budget: each reading may spend what
// the role's bounds have left.
func (p *podReading) readProduct(ctx context.Context) *expression.Budget {
	role, budget := p.role, p.budget
	if !role.Down.Members && !role.Down.LeaveWhen && !role.reads(constraints.InputConditions) {
		return budget
	}
	budget = new(*budget)
	// Nothing reads members before the pods.
	if n := &role.Product.Members; role.Down.Members && p.lists != nil {
		*n = constraints.Reading{}
		vars := p.withAnswers(p.variables(ctx, p.holders()...), &n.Asks, true)
		vars.Budget = budget
		var err error
		if n.Value, err = expression.Number(role.Object.Spec.ScaleDown.Members, p.scope(expression.OfMembers), vars); err != nil {
			n.Objection = "spec.scaleDown.members: " + brief(err)
		}
	}
	known := map[constraints.Step]constraints.Reading{}
	role.Product.OnlyIf = func(step constraints.Step) constraints.Reading {
		if _, ok := known[step]; !ok {
			known[step] = p.onlyIf(ctx, step, budget)
		}
		return known[step]
	}
	return budget
}

func (p *podReading) onlyIf(ctx context.Context, step constraints.Step, budget *expression.Budget) (result constraints.Reading) {
	rules, field := p.role.Object.Spec.ScaleUp, "spec.scaleUp.onlyIf"
	if step.To < step.From {
		rules, field = p.role.Object.Spec.ScaleDown, "spec.scaleDown.onlyIf"
	}
	vars := p.withAnswers(p.ofGroup(ctx, p.role.Group(step.Group)), &result.Asks, false)
	vars.Step, vars.Budget = step, budget
	for i, condition := range rules.OnlyIf {
		if holds, err := expression.Bool(condition.Rule, p.scope(expression.OfStep), vars); err != nil {
			result.Objection = fmt.Sprintf("it is unknown (%s[%d]: %s)", field, i, brief(err))
			break
		} else if !holds {
			result.Objection = "it is not met: " + cmp.Or(strings.TrimSuffix(text.Line(condition.Message), "."), fmt.Sprintf("%s[%d] is false", field, i))
			break
		}
	}
	return result
}

// askToLeave fills in what leaveWhen says of a pod.
func (p *podReading) askToLeave(pod *constraints.Pod, object *corev1.Pod, vars expression.Variables) {
	vars = p.withAnswers(vars, &pod.Asks, false)
	vars.Pod = sync.OnceValues(func() (map[string]any, error) {
		// A pod's spec may hold secrets in plain text.
		shown := corev1.Pod{ObjectMeta: object.ObjectMeta, Status: object.Status}
		shown.ManagedFields = nil
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&shown)
		delete(content, "spec")
		return content, err
	})
	errDown := errors.New("it does not run")
	vars.Answer = func() (any, error) {
		if !slices.ContainsFunc(p.questions, func(q answers.Question) bool { return q.Pod == pod.Name }) {
			return nil, errDown
		} else if _, err := p.replies(&pod.Asks); err != nil {
			return nil, err
		} else if reply := p.replyOf(pod.Name); reply.Silence != "" {
			return nil, silence(*reply)
		}
		return p.replyOf(pod.Name).Value, nil
	}
	switch leaves, err := expression.Bool(p.role.Object.Spec.ScaleDown.LeaveWhen, p.scope(expression.OfPod), vars); {
	case err != nil:
		pod.Stays, pod.Down = "fails for it ("+brief(err)+")", errors.Is(err, errDown)
	case !leaves:
		pod.Stays = "is not true of it"
	}
}

// Unchecked lists the fields of a role that go by how the product is at the moment of a step.
func Unchecked(spec *plimsoll.ScalingRoleSpec) (fields []string) {
	down, up := constraints.StepRulesOf(spec.ScaleDown), constraints.StepRulesOf(spec.ScaleUp)
	for field, has := range map[string]bool{
		"spec.scaleDown.members": down.Members, "spec.scaleDown.leaveWhen": expression.LeaveWhenAsks(spec),
		"spec.scaleDown.onlyIf": down.OnlyIf, "spec.scaleUp.onlyIf": up.OnlyIf,
	} {
		if has {
			fields = append(fields, field)
		}
	}
	slices.Sort(fields)
	return fields
}

func (r *Role) skipProduct() {
	r.Down.OnlyIf, r.Up.OnlyIf = false, false
	r.Down.LeaveWhen = r.Down.LeaveWhen && !expression.LeaveWhenAsks(&r.Object.Spec)
	if r.Down.Members {
		r.Down.Members, r.Down.KeepMajority = false, false
	}
}
