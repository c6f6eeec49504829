package expression

import (
	"regexp"
	"weak"

	"github.com/google/cel-go/common/types/ref"
	"k8s.io/utils/lru"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// This file says when an expression's result still stands.

// results holds what expressions that read nothing but workload have given. Unpacking the workload
// costs far more than evaluating, and a change to one group leaves its siblings as they are.
var results = lru.New(20_000)

// resultKey goes by the Workload's address, since a Workload is never changed once made.
type resultKey struct {
	programKey
	of weak.Pointer[workloads.Workload]
}

type result struct {
	value ref.Val
	err   error
	// cost is paid again each time, so that a role's answer does not depend on what is remembered.
	cost int64
}

func evaluate(key programKey, vars Variables) (ref.Val, error) {
	if err := vars.Budget.check(); err != nil {
		return nil, err
	}
	kept := resultKey{programKey: key}
	if vars.Remember != nil {
		kept.of = weak.Make(vars.Remember)
		if known, ok := results.Get(kept); ok {
			r := known.(result)
			if vars.Budget.spent += r.cost; vars.Budget.check() != nil {
				return nil, errOverBudget
			}
			return r.value, r.err
		}
	}
	before, a := vars.Budget.spent, &activation{Variables: vars}
	value, err := a.run(key)
	if vars.Remember != nil && !a.readMore && vars.Budget.check() == nil {
		results.Add(kept, result{value, err, vars.Budget.spent - before})
	}
	return value, err
}

// objectUse finds each use of an object, with the part of it that is taken if that is not its status.
var objectUse = regexp.MustCompile(`\b(?:workload|owner)\b(\.\??(?:spec|metadata)\b)?|resourceVersion`)

// MayReadStatus reports whether an update of a workload's or an owner's status could change the result
// of one of a role's expressions. It goes by their text, and says yes when in doubt.
func MayReadStatus(spec *plimsoll.ScalingRoleSpec) (may bool) {
	eachExpression(spec, func(key programKey, _ place) {
		for _, use := range objectUse.FindAllStringSubmatch(key.source, -1) {
			may = may || use[1] == ""
		}
	})
	return may
}
