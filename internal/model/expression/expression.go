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
)

// Scope says what an expression is about.
type Scope int

const (
	// OfRole sees owner and cluster.
	OfRole Scope = iota
	// OfGroup sees workload too.
	OfGroup
	// OfPod sees pod too.
	OfPod
	// WithCounts is added to one of these in a role with counts. Then all see workload, and those
	// about a group see entry and key.
	WithCounts Scope = 4
)

// ScopeIn adds WithCounts to a scope if a role has counts.
func ScopeIn(spec *plimsoll.ScalingRoleSpec, scope Scope) Scope {
	if spec.Workloads.Counts != nil {
		return scope | WithCounts
	}
	return scope
}

// Variables supplies the variables. Each is fetched only if an expression needs it.
type Variables struct {
	Owner, Workload, Pod, Entry func() (map[string]any, error)
	Key                         func() (string, error)
	SingleNode                  func() (bool, error)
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
	value, err := evaluate(programKey{source, scope, cel.IntType}, vars)
	if err != nil {
		return 0, err
	}
	switch n := value.(types.Int); {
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
	value, err := evaluate(programKey{source, OfGroup | WithCounts, cel.StringType}, vars)
	return textOf(value), err
}

func (a *activation) run(key programKey) (ref.Val, error) {
	p := compiled(key)
	if p.err != nil {
		return nil, p.err
	}
	a.Budget.spent += p.size
	value, _, err := p.Eval(a)
	switch {
	case a.Budget.check() != nil:
		return nil, errOverBudget
	case err != nil:
		return nil, p.redact(err)
	case value.Type().TypeName() != key.result.TypeName():
		return nil, fmt.Errorf("gives a value of type %s, not %s", value.Type().TypeName(), key.result)
	}
	return value, nil
}

// activation is the state of one evaluation.
type activation struct {
	Variables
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
	default:
		return nil, false
	}
	if a.readMore = a.readMore || name != "workload"; err != nil {
		return types.WrapErr(variableError{err}), true
	}
	return value, true
}
