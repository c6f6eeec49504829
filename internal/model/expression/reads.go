package expression

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// MembershipReads lists the fields that decide which groups a role has in an object that it selects. Each path
// begins with a variable. It ends where the expression stops spelling it out, and stands for all that is below.
func MembershipReads(spec *plimsoll.ScalingRoleSpec) (paths [][]string) {
	if match := spec.Workloads.Match; match != "" {
		paths = compiled(programKey{match, ScopeIn(spec, OfMatch), types.BoolType}).reads
	}
	if counts := spec.Workloads.Counts; counts != nil && counts.Name != "" {
		paths = slices.Concat(paths, compiled(programKey{counts.Name, ofName, types.StringType}).reads)
	}
	return paths
}

// Follows reports whether a bound's expression reads a related object.
func Follows(source string, scope Scope) bool {
	return scope&seesRelated != 0 && compiled(programKey{source, scope, types.IntType}).mentions("related")
}

// ReadsAutoscaler reports whether any of a role's expressions does.
func ReadsAutoscaler(spec *plimsoll.ScalingRoleSpec) (reads bool) {
	eachExpression(spec, func(key programKey, _ place) { reads = reads || compiled(key).mentions("autoscaler") })
	return reads
}

// NeedsContent reports whether a role reads more of its workloads than their outline.
func NeedsContent(spec *plimsoll.ScalingRoleSpec) bool {
	needs := spec.Workloads.Counts != nil || spec.ScalerMode == plimsoll.ScalerModePerRole
	// Too much text is not compiled, and none of it is evaluated.
	if needs || NewBudget(spec).check() != nil {
		return needs
	}
	eachExpression(spec, func(key programKey, _ place) {
		needs = needs || slices.ContainsFunc(compiled(key).reads, func(path []string) bool { return path[0] == "workload" && !workloads.InOutline(path[1:]) })
	})
	return needs
}

// Reader gives the method of a Workload that has all which a role's expressions read of it.
func Reader(spec *plimsoll.ScalingRoleSpec) func(*workloads.Workload) (map[string]any, error) {
	if NeedsContent(spec) {
		return (*workloads.Workload).Object
	}
	return (*workloads.Workload).Outline
}

// LeaveWhenAsks reports whether a role's leaveWhen may read an answer.
func LeaveWhenAsks(spec *plimsoll.ScalingRoleSpec) bool {
	if spec.Probe == nil || spec.ScaleDown == nil || spec.ScaleDown.LeaveWhen == "" {
		return false
	}
	p := compiled(programKey{spec.ScaleDown.LeaveWhen, ScopeIn(spec, OfPod), types.BoolType})
	return p.mentions("answer") || p.mentions("answers")
}

func (p *program) mentions(variable string) bool {
	return slices.ContainsFunc(p.reads, func(path []string) bool { return path[0] == variable })
}

// related names the related objects that a program reads. It is nil if it may read any.
func (p *program) related() (names []string) {
	for _, path := range p.reads {
		if path[0] == "related" && len(path) == 1 {
			return nil
		} else if path[0] == "related" {
			names = append(names, path[1])
		}
	}
	return names
}

func readsOf(e ast.NavigableExpr) (paths [][]string) {
	if path := pathOf(e); path != nil {
		return [][]string{path}
	}
	// 'a' in workload.metadata.labels reads one label.
	if call := e.AsCall(); call.FunctionName() == operators.In {
		key, isText := call.Args()[0].AsLiteral().(types.String)
		if path := pathOf(call.Args()[1]); isText && len(path) == 3 && path[1] == "metadata" && (path[2] == "labels" || path[2] == "annotations") {
			return [][]string{append(path, string(key))}
		}
	}
	for _, child := range e.Children() {
		paths = append(paths, readsOf(child)...)
	}
	return paths
}

// pathOf is nil unless an expression is a variable, followed by nothing but fields that it spells out.
func pathOf(e ast.Expr) []string {
	below := func(operand ast.Expr, field string) []string {
		if path := pathOf(operand); path != nil {
			return append(path, field)
		}
		return nil
	}
	switch call := e.AsCall(); {
	case e.Kind() == ast.IdentKind:
		return []string{e.AsIdent()}
	case e.Kind() == ast.SelectKind:
		return below(e.AsSelect().Operand(), e.AsSelect().FieldName())
	case slices.Contains([]string{operators.Index, operators.OptIndex, operators.OptSelect}, call.FunctionName()):
		if field, isText := call.Args()[1].AsLiteral().(types.String); isText {
			return below(call.Args()[0], string(field))
		}
	}
	return nil
}
