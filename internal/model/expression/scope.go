package expression

import (
	"sync"

	"github.com/google/cel-go/cel"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/cel/environment"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Scope is the variables that an expression sees, besides owner and cluster.
type Scope int

const (
	seesWorkload Scope = 1 << iota
	seesAutoscaler
	seesEntry
	seesPod
	seesRelated
	seesAnswers
	seesAnswer
	seesStep
)

// The scopes of a role's fields, which ScopeIn narrows to what the role has.
const (
	OfRole    = seesRelated
	OfMatch   = seesWorkload | seesAutoscaler | seesEntry
	OfGroup   = OfMatch | seesRelated
	OfMembers = OfRole | seesAnswers
	OfPod     = OfGroup | seesPod | seesAnswers | seesAnswer
	OfStep    = OfGroup | seesAnswers | seesStep
	// A count's name must be known from its object alone.
	ofName = seesWorkload | seesEntry
)

// ScopeIn gives a scope as it is in one role. With counts, every expression sees workload.
func ScopeIn(spec *plimsoll.ScalingRoleSpec, scope Scope) Scope {
	if spec.Workloads.Counts == nil {
		scope &^= seesEntry
	} else {
		scope |= seesWorkload
	}
	if spec.Probe == nil {
		scope &^= seesAnswers | seesAnswer
	}
	if len(spec.Related) == 0 {
		scope &^= seesRelated
	}
	return scope
}

// Declaring a dotted name makes a misspelt field a compile error.
var variables = map[Scope][]cel.EnvOption{
	0:              {cel.Variable("owner", cel.DynType), cel.Variable("cluster.singleNode", cel.BoolType)},
	seesWorkload:   {cel.Variable("workload", cel.DynType)},
	seesAutoscaler: {cel.Variable("autoscaler", cel.OptionalType(cel.MapType(cel.StringType, cel.IntType)))},
	seesEntry:      {cel.Variable("entry", cel.DynType), cel.Variable("key", cel.StringType)},
	seesPod:        {cel.Variable("pod", cel.DynType)},
	seesRelated:    {cel.Variable("related", cel.MapType(cel.StringType, cel.DynType))},
	seesAnswers:    {cel.Variable("answers", cel.ListType(cel.DynType))},
	seesAnswer:     {cel.Variable("answer", cel.DynType)},
	seesStep: {
		cel.Variable("step.from", cel.IntType), cel.Variable("step.to", cel.IntType),
		cel.Variable("step.user", cel.StringType), cel.Variable("step.byAutoscaler", cel.BoolType),
	},
}

// environments has one for each scope that has been used.
var environments sync.Map

func (s Scope) environment() *cel.Env {
	made, _ := environments.LoadOrStore(s, sync.OnceValue(func() *cel.Env {
		var options []cel.EnvOption
		for needs, declared := range variables {
			if s&needs == needs {
				options = append(options, declared...)
			}
		}
		base := environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion())
		extended, err := base.Extend(environment.VersionedOptions{IntroducedVersion: version.MajorMinor(1, 0), EnvOptions: options})
		utilruntime.Must(err)
		return extended.StoredExpressionsEnv()
	}))
	return made.(func() *cel.Env)()
}
