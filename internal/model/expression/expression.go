// Package expression compiles and evaluates the CEL in a role.
package expression

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// Variables supplies the variables. Each is fetched only if an expression needs it.
type Variables struct {
	Owner, Workload, Pod, Entry func() (map[string]any, error)
	Key                         func() (string, error)
	SingleNode                  func() (bool, error)
	// Related gives those of some related objects that exist. nil stands for all their names.
	Related func(names []string) (map[string]any, error)
	// Autoscaler gives nil if the group has none.
	Autoscaler func() (*workloads.Driver, error)
	// An answer is what answers.Parse has made of it.
	Answers func() ([]any, error)
	Answer  func() (any, error)
	Step    constraints.Step
	// Budget pays for the evaluation. All the expressions of a role share one.
	Budget *Budget
	// Remember, if set, is the object behind Workload. A result that depends on nothing else is kept for it.
	Remember *workloads.Workload
}

// Of adds the key and the entry of a group, whose holder is Workload.
func (v Variables) Of(g *workloads.Group) Variables {
	v.Key = func() (string, error) { return g.Key(), nil }
	v.Entry = func() (map[string]any, error) {
		object, err := v.Workload()
		return g.Entry.In(object), err
	}
	return v
}

// Count evaluates an expression that gives a replica count.
func Count(source string, scope Scope, vars Variables) (int32, error) {
	return whole(evaluate(programKey{source, scope, cel.IntType}, vars))
}

// Number is Count for an expression that may give a double, as the value of a metric is.
func Number(source string, scope Scope, vars Variables) (int32, error) {
	return whole(evaluate(programKey{source, scope, number}, vars))
}

func whole(value ref.Val, err error) (int32, error) {
	if err != nil {
		return 0, err
	}
	switch n := float64(value.ConvertToType(types.DoubleType).(types.Double)); {
	case n != math.Trunc(n):
		return 0, errors.New("gives a number that is not whole")
	case n < 0:
		return 0, errors.New("gives a negative number")
	case n > math.MaxInt32:
		return 0, fmt.Errorf("gives more than %d", math.MaxInt32)
	default:
		return int32(n), nil
	}
}

// Bool evaluates a condition.
func Bool(source string, scope Scope, vars Variables) (bool, error) {
	value, err := evaluate(programKey{source, scope, cel.BoolType}, vars)
	return value == types.True, err
}

// GroupName gives the name that a role with counts has for one of them.
func GroupName(spec *plimsoll.ScalingRoleSpec, g *workloads.Group, vars Variables) (string, error) {
	source := spec.Workloads.Counts.Name
	if source == "" {
		return strings.TrimSuffix(g.Holder.Name+"-"+g.Key(), "-"), nil
	}
	return Name(source, vars)
}

// Name evaluates an expression that gives a name for one of a resource's counts.
func Name(source string, vars Variables) (string, error) {
	value, err := evaluate(programKey{source, ofName, cel.StringType}, vars)
	return textOf(value), err
}

func (a *activation) run(key programKey) (ref.Val, error) {
	p := compiled(key)
	if p.err != nil {
		return nil, p.err
	}
	a.program = p
	a.Budget.spent += p.size
	value, _, err := p.Eval(a)
	switch {
	case a.Budget.check() != nil:
		return nil, errOverBudget
	case err != nil:
		return nil, p.redact(err)
	case !key.accepts(value.Type()):
		return nil, fmt.Errorf("gives a value of type %s, not %s", value.Type().TypeName(), key.result)
	}
	return value, nil
}

// activation is the state of one evaluation.
type activation struct {
	Variables
	program *program
	// arguments holds those that each call has evaluated so far, by the call's node.
	arguments map[int64][]ref.Val
	// readMore is set once another variable than workload has been read.
	readMore bool
}

func (*activation) Parent() interpreter.Activation { return nil }

func (a *activation) ResolveName(name string) (any, bool) {
	var value any
	var err error
	switch name {
	case chargeFunction:
		return a, true
	case "owner":
		value, err = a.Owner()
	case "workload":
		value, err = a.Workload()
	case "entry":
		value, err = a.Entry()
	case "key":
		value, err = a.Key()
	case "pod":
		value, err = a.Pod()
	case "cluster.singleNode":
		value, err = a.SingleNode()
	case "related":
		value, err = a.Related(a.program.related())
	case "autoscaler":
		value, err = a.autoscaler()
	case "answers":
		value, err = a.answers()
	case "answer":
		value, err = a.Answer()
		value = a.present(value)
	case "step.from":
		value = a.Step.From
	case "step.to":
		value = a.Step.To
	case "step.user":
		value = a.Step.User
	case "step.byAutoscaler":
		value = a.Step.Autoscaler
	default:
		return nil, false
	}
	if a.readMore = a.readMore || name != "workload"; err != nil {
		return types.WrapErr(variableError{err}), true
	}
	return value, true
}

func (a *activation) autoscaler() (ref.Val, error) {
	driver, err := a.Autoscaler()
	if driver == nil {
		return types.OptionalNone, err
	}
	return types.OptionalOf(types.DefaultTypeAdapter.NativeToValue(map[string]any{"minReplicas": int64(driver.Min), "maxReplicas": int64(driver.Max)})), err
}
