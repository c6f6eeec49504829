package expression

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types/ref"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/utils/lru"
)

type programKey struct {
	source string
	scope  Scope
	result *cel.Type
}

// number is the result of an expression that may give an int or a double.
var number = cel.OpaqueType("number")

func (k programKey) accepts(got ref.Type) bool {
	name := got.TypeName()
	return name == k.result.TypeName() || k.result == number && (name == cel.IntType.TypeName() || name == cel.DoubleType.TypeName())
}

// program is an expression that is ready to run, or the reason why it cannot.
type program struct {
	cel.Program
	err error
	// size is the number of nodes, which is what one evaluation costs before loops and calls.
	size int64
	// places says where each node begins, and keys lists the fields that the expression spells out.
	places *ast.SourceInfo
	keys   []string
	reads  [][]string
}

// maxCachedText bounds the cache by the length of its expressions. A program takes about a
// hundred times as much memory as its text.
const maxCachedText = 256 << 10

// programs goes by source text, so the roles of one template share their programs.
var programs struct {
	sync.Mutex
	cache *lru.Cache
	text  int
}

func init() {
	programs.cache = lru.NewWithEvictionFunc(4096, func(key lru.Key, _ any) { programs.text -= len(key.(programKey).source) })
}

func compiled(key programKey) *program {
	programs.Lock()
	entry, known := programs.cache.Get(key)
	if !known {
		entry = sync.OnceValue(func() *program { return compile(key) })
		programs.cache.Add(key, entry)
		for programs.text += len(key.source); programs.text > maxCachedText; {
			programs.cache.RemoveOldest()
		}
	}
	programs.Unlock()
	return entry.(func() *program)()
}

func compile(key programKey) *program {
	env := key.scope.environment()
	tree, issues := env.Parse(key.source)
	if issues.Err() == nil {
		if err := checkCompileCost(tree.NativeRep().Expr()); err != nil {
			return &program{err: fmt.Errorf("%w: %w", ErrCompile, err)}
		}
		tree, issues = env.Check(tree)
	}
	if issues.Err() != nil {
		var problems []string
		for _, issue := range issues.Errors()[:min(len(issues.Errors()), 3)] {
			problems = append(problems, fmt.Sprintf("%d:%d: %s", issue.Location.Line(), issue.Location.Column()+1, issue.Message))
		}
		for _, need := range [][2]string{{"answer", "probe"}, {"related", "related"}} {
			if strings.Contains(problems[0], "undeclared reference to '"+need[0]) {
				problems[0] += fmt.Sprintf(", which needs the role to have %s, and is not seen in every field", need[1])
			}
		}
		return &program{err: fmt.Errorf("%w: %s", ErrCompile, strings.Join(problems, "; "))}
	}
	if got := tree.OutputType(); !key.accepts(got) && !got.IsExactType(cel.DynType) {
		return &program{err: fmt.Errorf("gives a value of type %s, not %s", got, key.result)}
	}
	native := tree.NativeRep()
	p := &program{size: countNodes(native.Expr()), places: native.SourceInfo(), keys: spelledKeys(native.Expr()), reads: readsOf(ast.NavigateAST(native))}
	p.Program, p.err = runtimeEnvironment().Program(tree, cel.CustomDecoratorV2(addCharges(native)))
	return p
}

// nodes lists an expression and all that it is made of, the innermost first.
func nodes(e ast.Expr) (all []ast.Expr) {
	ast.PostOrderVisit(e, ast.NewExprVisitor(func(e ast.Expr) { all = append(all, e) }))
	return all
}

func countNodes(e ast.Expr) int64 { return int64(len(nodes(e))) }

// runtimeEnvironment has Kubernetes' functions without its cost tracker, which cannot be
// switched off in its own environment. budget.go says why that tracker does not do.
var runtimeEnvironment = sync.OnceValue(func() *cel.Env {
	kubernetes := Scope(0).environment()
	env, err := cel.NewCustomEnv(
		cel.CustomTypeProvider(kubernetes.CELTypeProvider()), cel.CustomTypeAdapter(kubernetes.CELTypeAdapter()),
		cel.OptionalTypes(), cel.FunctionDecls(slices.Collect(maps.Values(kubernetes.Functions()))...))
	utilruntime.Must(err)
	return env
})

// ErrCompile is in the error of an expression that does not compile.
var ErrCompile = errors.New("does not compile")
