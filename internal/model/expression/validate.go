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
	return append(errs, validateSpec(&template.Spec.Role, path.Child("role"))...)
}

// eachExpression visits the expressions of a role.
func eachExpression(spec *plimsoll.ScalingRoleSpec, visit func(key programKey, rule int, name string)) {
	one := func(source string, scope Scope, result *cel.Type, rule int, name string) {
		if source != "" {
			visit(programKey{source, ScopeIn(spec, scope), result}, rule, name)
		}
	}
	bounds := func(b plimsoll.Bounds, scope Scope, rule int) {
		one(b.FloorExpression, scope, cel.IntType, rule, "floorExpression")
		one(b.HardLimitExpression, scope, cel.IntType, rule, "hardLimitExpression")
	}
	one(spec.Workloads.Match, OfGroup, cel.BoolType, noRule, "workloads.match")
	if counts := spec.Workloads.Counts; counts != nil {
		one(counts.Name, OfGroup, cel.StringType, noRule, "workloads.counts.name")
		one(counts.AppliedTo, OfGroup, cel.StringType, noRule, "workloads.counts.appliedTo")
	}
	bounds(spec.Bounds, OfRole, noRule)
	one(spec.StoppedWhen, OfRole, cel.BoolType, noRule, "stoppedWhen")
	if spec.ScaleDown != nil {
		one(spec.ScaleDown.LeaveWhen, OfPod, cel.BoolType, noRule, "scaleDown.leaveWhen")
	}
	for i, rule := range spec.GroupRules {
		one(rule.Match, OfGroup, cel.BoolType, i, "match")
		bounds(rule.Bounds, OfGroup, i)
	}
}

// noRule stands for the index of a group rule, for an expression that is in none.
const noRule = -1

// NewBudget returns the budget for one evaluation of a role. If the role has too much text to
// compile, every expression fails with that cause.
func NewBudget(spec *plimsoll.ScalingRoleSpec) *Budget {
	var text int
	eachExpression(spec, func(key programKey, _ int, _ string) { text += len(key.source) })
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
	eachExpression(spec, func(key programKey, rule int, name string) {
		err := compiled(key).err
		if err == nil && vars.Budget.check() == nil {
			_, _ = evaluate(key, vars)
			err = vars.Budget.check()
		}
		if at := path; err != nil {
			if rule != noRule {
				at = path.Child("groupRules").Index(rule)
			}
			errs = append(errs, field.Invalid(at.Child(name), key.source, err.Error()))
		}
	})
	return errs
}
