package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/clock"
	"pgregory.net/rapid"

	"github.com/plimsoll-io/plimsoll/internal/model/webhooks"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/memory"
)

func statefulSet(replicas int32) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: memory.Namespace, Name: "a", ResourceVersion: "1"}, Spec: appsv1.StatefulSetSpec{Replicas: &replicas}}
}

func raw(obj any) runtime.RawExtension {
	data, err := json.Marshal(obj)
	if err != nil {
		panic(err)
	}
	return runtime.RawExtension{Raw: data}
}

func edit(from, to int32) *admissionv1.AdmissionRequest {
	return &admissionv1.AdmissionRequest{Operation: admissionv1.Update, OldObject: raw(statefulSet(from)), Object: raw(statefulSet(to))}
}

func rescale(from, to int32) *admissionv1.AdmissionRequest {
	scale := func(n int32) runtime.RawExtension {
		return raw(autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "1"}, Spec: autoscalingv1.ScaleSpec{Replicas: n}})
	}
	return &admissionv1.AdmissionRequest{Operation: admissionv1.Update, SubResource: "scale", OldObject: scale(from), Object: scale(to)}
}

// answer puts a review to some roles of the StatefulSet a, which is stored with a count.
func answer(req *admissionv1.AdmissionRequest, replicas int32, specs ...plimsoll.ScalingRoleSpec) (*admissionv1.AdmissionResponse, error) {
	c := memory.New(clock.RealClock{})
	if req.Operation != admissionv1.Create {
		c.Put(memory.Workload(workloads.StatefulSet, "a", "labels: {}", fmt.Sprint("replicas: ", replicas)))
	}
	for i, spec := range specs {
		spec.Workloads.Name, spec.DirectWrites = "a", cmp.Or(spec.DirectWrites, plimsoll.DirectWritesDeny)
		c.Put(&plimsoll.ScalingRole{ObjectMeta: metav1.ObjectMeta{Namespace: memory.Namespace, Name: fmt.Sprint("r", i)}, Spec: spec})
	}
	return review(c.Start(), req)
}

func review(r *memory.Replica, req *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error) {
	req.Namespace, req.Name = memory.Namespace, "a"
	g := &Guard{Lookups: r.Lookups, Admitter: r.Admitter, Webhooks: &memory.Webhooks{}}
	if response, err := g.reviewWorkload(context.Background(), webhooks.Path{Route: webhooks.RouteClamp}, req); err != nil || !response.Allowed || response.Patch != nil {
		return response, err
	}
	return g.reviewWorkload(context.Background(), webhooks.Path{Route: webhooks.RouteOpen}, req)
}

// outcome gives a response in one line.
func outcome(response *admissionv1.AdmissionResponse, err error) string {
	switch {
	case err != nil:
		return err.Error()
	case !response.Allowed:
		return "denied: " + response.Result.Message
	case response.Patch != nil:
		return "clamped: " + response.Warnings[0]
	}
	return "passed: " + strings.Join(response.Warnings, " ")
}

func TestAnswers(t *testing.T) {
	type specs = []plimsoll.ScalingRoleSpec
	floor, limit := plimsoll.Bounds{Floor: 3}, plimsoll.Bounds{HardLimit: new(int32(4))}
	create := func(n int32) *admissionv1.AdmissionRequest {
		return &admissionv1.AdmissionRequest{Operation: admissionv1.Create, Object: raw(statefulSet(n))}
	}
	remove := func(policy metav1.DeletionPropagation) *admissionv1.AdmissionRequest {
		return &admissionv1.AdmissionRequest{Operation: admissionv1.Delete, OldObject: raw(statefulSet(3)), Options: raw(metav1.DeleteOptions{PropagationPolicy: &policy})}
	}
	for name, tt := range map[string]struct {
		req   *admissionv1.AdmissionRequest
		roles specs
		want  string
	}{
		"denied":                     {edit(3, 1), specs{{Bounds: floor}}, "denied: Nothing was changed. Requested 1 replica, but role r0 has a floor of 3. To suspend"},
		"with the count that passes": {edit(3, 9), specs{{Bounds: limit}}, "A count of 4 would pass now."},
		"clamped":                    {rescale(3, 0), specs{{Bounds: floor, DirectWrites: "Clamp"}}, "clamped: Requested 0 replicas, granted 3"},
		"warned":                     {edit(3, 1), specs{{Bounds: floor, DirectWrites: "Warn"}}, "passed: Requested 1 replica, would have granted 3"},
		"the strictest that objects": {edit(3, 9), specs{{Bounds: floor}, {Bounds: limit, DirectWrites: "Clamp"}}, "clamped:"},
		"a stop lifts a floor":       {edit(3, 0), specs{{Bounds: floor}, {Stopped: true, DirectWrites: "Warn"}}, "passed: "},
		"a floor warns a creation":   {create(1), specs{{Bounds: floor}}, "passed: Requested 1 replica, would have granted 3"},
		"a limit holds it":           {create(9), specs{{Bounds: limit}}, "denied:"},
		"a deletion is free":         {remove("Background"), specs{{Bounds: floor}}, "passed: "},
		"unless it needs confirming": {remove("Background"), specs{{Removal: "Confirmed", DirectWrites: "Clamp"}}, "confirm-scale=3-to-0"},
		"or leaves the pods":         {remove("Orphan"), specs{{Removal: "Confirmed"}}, "passed: "},
	} {
		if got := outcome(answer(tt.req, 3, tt.roles...)); !strings.Contains(got, tt.want) {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, tt.want)
		}
	}
}

func TestAnEditAndAScaleGetTheSameAnswer(t *testing.T) {
	expressions := rapid.SampledFrom([]string{"", "2", "workload.spec.replicas - 1", "workload.spec.replicas + 2", "workload.spec.replicas / 2", "workload.nope"})
	rapid.Check(t, func(t *rapid.T) {
		from, to := rapid.Int32Range(0, 8).Draw(t, "from"), rapid.Int32Range(0, 8).Draw(t, "to")
		spec := plimsoll.ScalingRoleSpec{
			Workloads:    plimsoll.Workloads{Match: rapid.SampledFrom([]string{"", "workload.spec.replicas > 2"}).Draw(t, "match")},
			DirectWrites: rapid.SampledFrom([]plimsoll.DirectWrites{"Deny", "Clamp", "Warn"}).Draw(t, "mode"),
			ScaleDown:    &plimsoll.StepRules{MaxStep: rapid.Ptr(rapid.Int32Range(1, 3), true).Draw(t, "maxStep")},
			GroupRules: []plimsoll.GroupRule{{Name: "a", Bounds: plimsoll.Bounds{
				FloorExpression: expressions.Draw(t, "floor"), HardLimitExpression: expressions.Draw(t, "limit"),
			}}},
		}
		if edited, scaled := outcome(answer(edit(from, to), from, spec)), outcome(answer(rescale(from, to), from, spec)); edited != scaled {
			t.Fatalf("an edit is %s\n/scale is %s", edited, scaled)
		}
	})
}

func TestWhatIsNotDecidedInTimeIsSentBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, stuck := time.Now(), make(chan struct{})
		defer close(stuck)
		ctx, cancel := context.WithTimeout(t.Context(), timeToAnswer(httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/guard?timeout=3s", nil), webhooks.Path{}))
		defer cancel()
		_, err := inTime(ctx, func() (*admissionv1.AdmissionResponse, error) { <-stuck; return allow(), nil })
		if err == nil || time.Since(start) != 2*time.Second {
			t.Fatalf("got %v after %s", err, time.Since(start))
		}
	})
}

func TestWhatIsUnknownPassesOnlyWhereNothingCouldRefuseIt(t *testing.T) {
	const counts = "workloads: {apiVersion: example.com/v1, kind: Search, name: a, counts: {path: .spec.size}}"
	brokenGlass := memory.Role("r", counts)
	brokenGlass.Annotations = map[string]string{plimsoll.AuditUntilAnnotation: time.Now().Add(time.Hour).Format(time.RFC3339)}
	for name, tt := range map[string]struct {
		role *plimsoll.ScalingRole
		want string
	}{
		"a role names the kind": {memory.Role("r", counts), "denied: Plimsoll could not check this write against role r in time (it has moved). Send it again."},
		"under Audit":           {memory.Role("r", counts+", enforcement: Audit"), "It passes, since the role only reports."},
		"under Warn":            {memory.Role("r", counts+", directWrites: Warn"), "It passes, since the role only reports."},
		"under break-glass":     {brokenGlass, "It passes, since the role only reports."},
		"none does":             {memory.Role("r", ""), "passed: "},
	} {
		c := memory.New(clock.RealClock{})
		c.Put(tt.role)
		r, req := c.Start(), edit(3, 1)
		r.Cache.Unavailable, req.Resource.Group = errors.New("it has moved"), memory.Search.Group
		response, err := review(r, req)
		if got := outcome(response, err); !strings.HasSuffix(got, tt.want) {
			t.Errorf("%s: %s", name, got)
		} else if status := response.Result; status != nil && (status.Code != http.StatusTooManyRequests || status.Details.RetryAfterSeconds == 0) {
			t.Errorf("%s: got %+v, want a 429 with Retry-After", name, status)
		}
	}
}

func TestAWriteIsNotPassedWhileItsRolesAreUnknown(t *testing.T) {
	c := memory.New(clock.RealClock{})
	c.Call = func(context.Context, func() error) error { return errors.New("no answer") }
	r := c.Start()
	r.Cache.Break(memory.Roles, true)
	if response, err := review(r, edit(3, 1)); err == nil {
		t.Errorf("the webhook's failurePolicy must decide, and the answer is %+v", response)
	}
}
