package findings_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/plugin/snapshot"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

const (
	direct   = "apiVersion: apps/v1, kind: StatefulSet, name: a"
	onScaler = "apiVersion: autoscaling.plimsoll.io/v1alpha1, kind: Scaler, name: a"
	allowed  = "workloads: {apiVersion: apps/v1, kind: StatefulSet, name: a}, autoscaling: Allowed"
	redirect = allowed + ", directAutoscalers: Redirect"
	moved    = "annotations: {plimsoll.io/redirected-from: apps/v1/StatefulSet/a}"
)

func hpa(name, target, metadata string) string {
	return fmt.Sprintf("{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {namespace: ns, name: %s, %s}, spec: {scaleTargetRef: {%s}, maxReplicas: 5}}", name, metadata, target)
}

func scaledObject(target, metadata, spec string) string {
	return fmt.Sprintf("{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {namespace: ns, name: k, %s}, spec: {scaleTargetRef: {%s}, %s}}", metadata, target, spec)
}

// scene is a namespace with the StatefulSet a.
type scene struct {
	role, status, template string
	autoscalers            []string
	noWorkload, scalersOff bool
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (sc scene) build(t *testing.T) (checker findings.Checker, autoscalers []*findings.Autoscaler) {
	s := &snapshot.Snapshot{Now: time.Now(), ScalersOff: sc.scalersOff}
	if sc.role != "" {
		var role plimsoll.ScalingRole
		must(t, yaml.UnmarshalStrict(fmt.Appendf(nil, "{metadata: {namespace: ns, name: r}, spec: {%s}, status: {%s}}", sc.role, sc.status), &role))
		s.Inventory.PutRole(&role)
	}
	if !sc.noWorkload {
		w, err := workloads.StatefulSet.Parse([]byte(`{"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"namespace": "ns", "name": "a"},
			"spec": {"replicas": 2, "selector": {"matchLabels": {"app": "a"}}}}`))
		must(t, err)
		s.Inventory.PutWorkload(w)
	}
	for _, manifest := range sc.autoscalers {
		var obj unstructured.Unstructured
		must(t, yaml.Unmarshal([]byte(manifest), &obj))
		a, err := findings.FromObject(&obj)
		must(t, err)
		s.PutAutoscaler(a)
		autoscalers = append(autoscalers, a)
	}
	var templates []*plimsoll.ScalingRoleTemplate
	if sc.template != "" {
		templates = append(templates, new(plimsoll.ScalingRoleTemplate))
		must(t, yaml.UnmarshalStrict(fmt.Appendf(nil, "{metadata: {name: t}, spec: {role: {%s}}}", sc.template), templates[0]))
	}
	checker = s.Checker()
	checker.Templates = func(string) []*plimsoll.ScalingRoleTemplate { return templates }
	return checker, autoscalers
}

func TestRedirect(t *testing.T) {
	const toScaler, back = "autoscaling.plimsoll.io/v1alpha1/Scaler/a from apps/v1/StatefulSet/a", "apps/v1/StatefulSet/a from //"
	const forbidden = "workloads: {apiVersion: apps/v1, kind: StatefulSet, name: a}, autoscaling: Forbidden, directAutoscalers: Redirect"
	for name, c := range map[string]struct {
		scene
		autoscaler, want string
	}{
		"an HPA":                     {scene{role: redirect}, hpa("h", direct, ""), toScaler},
		"a ScaledObject's defaults":  {scene{role: redirect}, scaledObject("kind: StatefulSet, name: a", "", ""), toScaler},
		"a namesake of another kind": {scene{role: redirect}, scaledObject("name: a", "", ""), ""},
		"a kind that nothing finds":  {scene{role: redirect}, hpa("h", "apiVersion: apps/v1, kind: STATEFULSET, name: a", ""), ""},
		"Report":                     {scene{role: allowed}, hpa("h", direct, ""), ""},
		"Report, but adopted":        {scene{role: allowed}, hpa("h", direct, `annotations: {plimsoll.io/adopted: "true"}`), toScaler},
		"Audit":                      {scene{role: redirect + ", enforcement: Audit"}, hpa("h", direct, ""), ""},
		"PerRole":                    {scene{role: redirect + ", scalerMode: PerRole"}, hpa("h", direct, ""), ""},
		"Forbidden":                  {scene{role: forbidden}, hpa("h", direct, ""), ""},
		"Scalers off":                {scene{role: redirect, scalersOff: true}, hpa("h", direct, ""), ""},
		"no workload yet":            {scene{role: redirect, noWorkload: true}, hpa("h", direct, ""), ""},
		"opted out":                  {scene{role: redirect}, hpa("h", direct, `annotations: {plimsoll.io/redirect: "false"}`), ""},
		"KEDA's own HPA": {scene{role: redirect},
			hpa("h", direct, "ownerReferences: [{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, name: k, controller: true}]"), ""},
		"applied without apiVersion": {scene{role: redirect}, scaledObject(strings.Replace(onScaler, "Scaler", "StatefulSet", 1), moved, ""), toScaler},
		"applied without kind":       {scene{role: redirect}, scaledObject("apiVersion: apps/v1, kind: Scaler, name: a", moved, ""), toScaler},
		"half applied under Report":  {scene{role: allowed}, scaledObject("apiVersion: apps/v1, kind: Scaler, name: a", moved, ""), back},
		"aimed elsewhere since":      {scene{role: redirect}, hpa("h", "apiVersion: apps/v1, kind: Deployment, name: b", moved), "apps/v1/Deployment/b from //"},
		"stays under Audit":          {scene{role: redirect + ", enforcement: Audit"}, hpa("h", onScaler, moved), ""},
		"stays off a Forbidden one":  {scene{role: forbidden}, hpa("h", onScaler, moved), ""},
		"back without a role":        {scene{}, hpa("h", onScaler, moved), back},
		"back with Scalers off":      {scene{role: redirect, scalersOff: true}, hpa("h", onScaler, moved), back},
		"back under PerRole":         {scene{role: redirect + ", scalerMode: PerRole"}, hpa("h", onScaler, moved), back},
		"not while it is deleted":    {scene{}, scaledObject(onScaler, moved+`, deletionTimestamp: "2030-01-02T15:04:05Z"`, ""), ""},
		"its author chose a Scaler":  {scene{}, hpa("h", onScaler, ""), ""},
		"an unreadable annotation":   {scene{}, hpa("h", onScaler, "annotations: {plimsoll.io/redirected-from: a}"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			c.autoscalers = []string{c.autoscaler}
			checker, autoscalers := c.build(t)
			r, err := checker.Redirect(t.Context(), autoscalers[0])
			must(t, err)
			got := ""
			if r != nil {
				got = fmt.Sprint(r.To, " from ", r.From)
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestFindingsAreTrue(t *testing.T) {
	const transfer, namesH = `annotations: {scaledobject.keda.sh/transfer-hpa-ownership: "true"}`, "advanced: {horizontalPodAutoscalerConfig: {name: h}}"
	h, stops, resumed := hpa("h", onScaler, ""), "which stops all of them", "would compete for StatefulSet a once ScaledObject k is resumed"
	beside := func(metadata, spec string) scene {
		return scene{role: allowed, autoscalers: []string{h, scaledObject(onScaler, metadata, spec)}}
	}
	for name, c := range map[string]struct {
		scene
		// want is in the one finding of each autoscaler. If it is empty there is none.
		want string
	}{
		"rivals":                         {beside("", ""), stops},
		"an HPA that is transferred":     {beside(transfer, namesH), ""},
		"a transfer of another HPA":      {beside(transfer, ""), stops},
		"named without a transfer":       {beside("", namesH), stops},
		"KEDA's HPA, restored unowned":   {scene{role: allowed, autoscalers: []string{hpa("keda-hpa-k", onScaler, ""), scaledObject(onScaler, "", "")}}, ""},
		"paused":                         {beside(`annotations: {autoscaling.keda.sh/paused: "true"}`, ""), resumed},
		"paused at a count":              {beside(`annotations: {autoscaling.keda.sh/paused-replicas: "2"}`, ""), resumed},
		"not paused":                     {beside(`annotations: {autoscaling.keda.sh/paused: "false"}`, ""), stops},
		"before a template's workload":   {scene{template: allowed, noWorkload: true, autoscalers: []string{h}}, "It waits for its workload."},
		"before a role's workload":       {scene{role: allowed, noWorkload: true, autoscalers: []string{h}}, "It waits for its workload."},
		"before a template's role":       {scene{template: allowed, autoscalers: []string{h}}, ""},
		"with nothing to wait for":       {scene{noWorkload: true, autoscalers: []string{h}}, "Register a ScalingRole"},
		"a workload's kind in our group": {scene{role: allowed, autoscalers: []string{strings.Replace(h, "kind: Scaler", "kind: StatefulSet", 1)}}, "scales nothing"},
		"a kind in capitals":             {scene{role: allowed, autoscalers: []string{strings.Replace(h, "kind: Scaler", "kind: SCALER", 1)}}, "scales nothing"},
		"a kind in lower case":           {scene{role: allowed, autoscalers: []string{strings.Replace(h, "kind: Scaler", "kind: scaler", 1)}}, ""},
		"our kind in apps":               {scene{role: allowed, autoscalers: []string{hpa("h", "apiVersion: apps/v1, kind: Scaler, name: a", "")}}, "scales nothing"},
		"about to be redirected":         {scene{role: redirect, autoscalers: []string{hpa("h", direct, "")}}, ""},
		"with no guard to redirect it": {scene{
			role: redirect, status: "conditions: [{type: Guarded, reason: GuardOff}]", autoscalers: []string{hpa("h", direct, "")},
		}, "bypasses its Scaler"},
	} {
		t.Run(name, func(t *testing.T) {
			checker, autoscalers := c.build(t)
			for _, a := range autoscalers {
				found, err := checker.Check(t.Context(), a)
				must(t, err)
				if len(found) != min(len(c.want), 1) || len(found) == 1 && !strings.Contains(found[0].Message, c.want) {
					t.Errorf("%s: got %v, want %s", a, found, cmp.Or(c.want, "none"))
				}
			}
		})
	}
}
