package expression

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// MembershipReads lists the fields that decide which groups a role has in an object that it selects. Each path
// begins with a variable. It ends where the expression stops spelling it out, and stands for all that is below.
func MembershipReads(spec *plimsoll.ScalingRoleSpec) (paths [][]string) {
	if match := spec.Workloads.Match; match != "" {
		paths = compiled(programKey{match, ScopeIn(spec, OfGroup), types.BoolType}).reads
	}
	if counts := spec.Workloads.Counts; counts != nil && counts.Name != "" {
		paths = slices.Concat(paths, compiled(programKey{counts.Name, OfGroup | WithCounts, types.StringType}).reads)
	}
	return paths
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
