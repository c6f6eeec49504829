package expression

import (
	"errors"
	"fmt"

	"github.com/google/cel-go/cel"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// maxText is the length of all a role's expressions together. Compiling them is not metered.
const maxText = 32 << 10

// ValidateRole checks what the CRD's schema cannot: that the selection can be used, and that
// the expressions compile and fit their limits.
func ValidateRole(role *plimsoll.ScalingRole) field.ErrorList {
	return validateSpec(&role.Spec, field.NewPath("spec"))
}

// ValidateTemplate is ValidateRole for a template.
func ValidateTemplate(template *plimsoll.ScalingRoleTemplate) field.ErrorList {
	path := field.NewPath("spec")
	errs := workloads.ValidateSelector(template.Spec.NamespaceSelector, path.Child("namespaceSelector"))
	errs = append(errs, workloads.ValidateSelector(template.Spec.EnforceIn, path.Child("enforceIn"))...)
	return append(errs, validateSpec(&template.Spec.Role, path.Child("role"))...)
}

// place is a field of a role that has an expression. If it is in an item of a list, list and index say which.
type place struct {
	list  string
	index int
	name  string
}

func (p place) below(path *field.Path) *field.Path {
	if p.list != "" {
		path = path.Child(p.list).Index(p.index)
	}
	return path.Child(p.name)
}

// eachExpression visits the expressions of a role.
func eachExpression(spec *plimsoll.ScalingRoleSpec, visit func(programKey, place)) {
	one := func(source string, scope Scope, result *cel.Type, at place) {
		if source != "" {
			visit(programKey{source, ScopeIn(spec, scope), result}, at)
		}
	}
	bounds := func(b plimsoll.Bounds, scope Scope, list string, i int) {
		one(b.FloorExpression, scope, cel.IntType, place{list, i, "floorExpression"})
		one(b.HardLimitExpression, scope, cel.IntType, place{list, i, "hardLimitExpression"})
	}
	conditions := func(rules *plimsoll.StepRules, list string) {
		for i := 0; rules != nil && i < len(rules.OnlyIf); i++ {
			one(rules.OnlyIf[i].Rule, OfStep, cel.BoolType, place{list, i, "rule"})
		}
	}
	one(spec.Workloads.Match, OfMatch, cel.BoolType, place{name: "workloads.match"})
	if counts := spec.Workloads.Counts; counts != nil {
		one(counts.Name, ofName, cel.StringType, place{name: "workloads.counts.name"})
		one(counts.AppliedTo, ofName, cel.StringType, place{name: "workloads.counts.appliedTo"})
	}
	bounds(spec.Bounds, OfRole, "", 0)
	one(spec.StoppedWhen, OfRole, cel.BoolType, place{name: "stoppedWhen"})
	if spec.ScaleDown != nil {
		one(spec.ScaleDown.Members, OfMembers, number, place{name: "scaleDown.members"})
		one(spec.ScaleDown.LeaveWhen, OfPod, cel.BoolType, place{name: "scaleDown.leaveWhen"})
	}
	conditions(spec.ScaleDown, "scaleDown.onlyIf")
	conditions(spec.ScaleUp, "scaleUp.onlyIf")
	for i, rule := range spec.GroupRules {
		one(rule.Match, OfGroup, cel.BoolType, place{"groupRules", i, "match"})
		bounds(rule.Bounds, OfGroup, "groupRules", i)
	}
}

// NewBudget returns the budget for one evaluation of a role. If the role has too much text to
// compile, every expression fails with that cause.
func NewBudget(spec *plimsoll.ScalingRoleSpec) *Budget {
	var text int
	eachExpression(spec, func(key programKey, _ place) { text += len(key.source) })
	if text > maxText {
		return &Budget{refused: fmt.Errorf("the role's expressions have %d characters together; the limit is %d", text, maxText)}
	}
	return &Budget{}
}

// NoVariables gives a role's budget, and variables that all fail.
func NoVariables(spec *plimsoll.ScalingRoleSpec) Variables {
	absent := errors.New("absent")
	object := func() (map[string]any, error) { return nil, absent }
	return Variables{
		Owner: object, Workload: object, Pod: object, Entry: object, Budget: NewBudget(spec),
		Key: func() (string, error) { return "", absent }, SingleNode: func() (bool, error) { return false, absent },
		Related: func([]string) (map[string]any, error) { return nil, absent }, Autoscaler: func() (*workloads.Driver, error) { return nil, absent },
		Answers: func() ([]any, error) { return nil, absent }, Answer: func() (any, error) { return nil, absent },
	}
}

func validateSpec(spec *plimsoll.ScalingRoleSpec, path *field.Path) field.ErrorList {
	errs := workloads.Validate(spec.Workloads, path.Child("workloads"))
	// Running each expression once, with no objects, finds those that are too costly whatever
	// they will read.
	vars := NoVariables(spec)
	if err := vars.Budget.check(); err != nil {
		return append(errs, field.Forbidden(path, err.Error()))
	}
	eachExpression(spec, func(key programKey, at place) {
		p := compiled(key)
		err := p.err
		if err == nil && vars.Budget.check() == nil {
			_, _ = evaluate(key, vars)
			err = vars.Budget.check()
		}
		for _, name := range p.related() {
			if _, named := spec.Related[name]; !named && key.scope&seesRelated != 0 {
				err = fmt.Errorf("reads related.%s, which the role's related does not name", name)
			}
		}
		if err != nil {
			errs = append(errs, field.Invalid(at.below(path), key.source, err.Error()))
		}
	})
	return errs
}
