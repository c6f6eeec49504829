//go:build e2e

package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/records"
	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

func TestEveryWayOfWritingGivesTheSameAnswer(t *testing.T) {
	s := parallel(t)
	s.groups(5)
	s.role(`floor: 3, explanation: "Three \"copies\",\r\nX-Injected: 100%s"`)
	const scale = `{"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "a"}, "spec": {"replicas": 1}}`
	for contentType, body := range map[types.PatchType]string{
		"application/json":            scale,
		types.MergePatchType:          `{"spec": {"replicas": 1}}`,
		types.StrategicMergePatchType: `{"spec": {"replicas": 1}}`,
		types.JSONPatchType:           `[{"op": "test", "path": "/spec/replicas", "value": 5}, {"op": "replace", "path": "/spec/replicas", "value": 1}]`,
		types.ApplyYAMLPatchType:      scale,
	} {
		method, target := http.MethodPatch, s.scaler("a")
		if contentType == "application/json" {
			method = http.MethodPut
		}
		for i, query := range []string{"fieldManager=test&dryRun=All", "fieldManager=test"} {
			target.Query = query
			answer := target.Do(t.Context(), method, string(contentType), []byte(body))
			s.check(answer.Err)
			s.equal(int32(3), answer.Spec.Replicas)
			s.equal(`Requested 1 replica, granted 3: role r has a floor of 3. Three "copies", X-Injected: 100%s`, answer.Warning)
			s.hasCounts([]int{5, 3}[i])
		}
		s.grants("a", 5, 5)
	}
}

func TestDryRunLeavesNoTrace(t *testing.T) {
	s := parallel(t)
	s.groups(2, 2)
	s.role("floor: 3")
	s.contains(s.kubectl("scale scaler/a --replicas=0 --dry-run=server"), "granted 1")
	// Reports are written in order, so this one comes after any that the dry run had caused.
	s.grants("b", 0, 1)
	s.awaitEvent("Scaler/b", "ScaleRefused")
	s.awaitScaler("a", func(status autoscaling.ScalerStatus) error {
		return differ((*autoscaling.Refusal)(nil), status.LastRefusal)
	})
	s.equal(0, len(s.events("Scaler/a", "ScaleRefused")))
	s.hasCounts(2, 1)
}

func TestBadRequestsChangeNothing(t *testing.T) {
	s := parallel(t)
	s.groups(4)
	s.role("floor: 1")
	ctx, target := t.Context(), s.scaler("a")
	s.fails(target.Set(ctx, -1), http.StatusUnprocessableEntity, "spec.replicas")
	s.fails(s.scaler("missing").Set(ctx, 1), http.StatusNotFound, `scalers.autoscaling.plimsoll.io "missing" not found`)
	s.fails(scaleclient.New(env.User("nobody")).Scaler(s.ns, "a").Set(ctx, 2), http.StatusForbidden, `"nobody" cannot patch resource "scalers/scale"`)
	for _, user := range []scaleclient.Client{scaleclient.New(asEditor), scaleclient.New(asHPA)} {
		stale, other := scaleOf("a", 2), scaleOf("a", 2)
		stale.ResourceVersion, other.UID = "1", "0d6ac1a2-0000-0000-0000-000000000000"
		s.fails(user.Scaler(s.ns, "a").Put(ctx, stale), http.StatusConflict, "modified")
		s.fails(user.Scaler(s.ns, "a").Put(ctx, other), http.StatusConflict, "UID")
	}
	// A replica authorizes for itself, for whoever reaches it without kube-apiserver.
	direct, err := env.Replicas[0].Direct(ctx, env.User("nobody"))
	s.check(err)
	s.fails(scaleclient.New(direct).Scaler(s.ns, "a").Set(ctx, 2), http.StatusForbidden, "nobody")

	s.refused("delete scaler a", "MethodNotAllowed")
	s.refused("label scaler a x=y", "MethodNotAllowed")
	s.refused("get scaler missing", `scalers.autoscaling.plimsoll.io "missing" not found`)
	s.hasCounts(4)

	s.kubectl("delete sts a")
	s.fails(target.Set(ctx, 2), http.StatusNotFound, `"a" not found`)
	s.awaitCondition("r", "Ready", "True/NoWorkloads")
}

func TestInvalidRolesAreRejectedByField(t *testing.T) {
	s := parallel(t)
	for spec, want := range map[string]string{
		"floor: 3, hardLimit: 2": "spec.floor: Invalid value",
		"floor: -1":              "spec.floor: Invalid value: -1",
		"groupRules: [{name: a, floor: 3, hardLimit: 2}]":       "spec.groupRules[0].floor",
		"groupRules: [{floor: 3}]":                              "spec.groupRules[0]: Invalid value",
		"workloads: {}":                                         "spec.workloads: Invalid value",
		"workloads: {name: a, selector: {matchLabels: {a: b}}}": "exactly one of name and selector",
		"workloads: {selector: {}}":                             "spec.workloads.selector: Invalid value",
		"explanation: " + strings.Repeat("x", 2000):             "spec.explanation: Too long",
		// These are the guard's.
		"floorExpression: 'owner.spec.('":                                    "spec.floorExpression: Invalid value",
		"groupRules: [{match: '1 + 1'}]":                                     "spec.groupRules[0].match",
		"workloads: {selector: {matchExpressions: [{key: a, operator: X}]}}": "spec.workloads.selector.matchExpressions[0].operator",
	} {
		_, err := s.applyAs("test", roleManifest("r", spec))
		if !apierrors.IsInvalid(err) {
			t.Fatalf("%.80s gave %v", spec, err)
		}
		s.contains(err.Error(), want)
	}
}

func TestKubectl(t *testing.T) {
	s := parallel(t)
	s.groups(4)
	s.role("floor: 3, hardLimit: 6")
	watcher := exec.CommandContext(t.Context(), env.Bin("kubectl"), "--kubeconfig", env.Kubeconfig, "-n", s.ns, "get", "scalers", "-w")
	pipe, err := watcher.StdoutPipe()
	s.check(err)
	s.check(watcher.Start())
	t.Cleanup(func() { _ = watcher.Wait() })
	lines := bufio.NewScanner(pipe)
	awaitRow := func(want string) {
		for lines.Scan() {
			if strings.HasPrefix(strings.Join(strings.Fields(lines.Text()), " "), want) {
				return
			}
		}
		t.Fatalf("get -w ended without %q", want)
	}
	awaitRow("NAME DESIRED CURRENT FLOOR LIMIT LIMITED ROLES AGE")
	awaitRow("a 4 ")

	s.contains(s.kubectl("scale scaler/a --replicas=0"), "Warning: Requested 0 replicas, granted 3", "scaled")
	awaitRow("a 3 1 3 6 Floor r")
	s.awaitEvent("Scaler/a", "ScaleRefused")
	s.contains(s.kubectl("describe scaler a"), "Last Refusal:", "ScaleRefused")
	s.contains(s.kubectl("events --for scaler/a"), "ScaleRefused", "granted 3")
	s.kubectl("scale scaler/a --current-replicas=3 --replicas=5")
	awaitRow("a 5 1 3 6 <none> r")
	s.contains(s.kubectl("get scaler a --subresource=scale"), "DESIRED")
	s.contains(s.kubectl("get scalingroles"), "FLOOR", "Enforced")
	s.contains(s.kubectl("explain scaler.status.lastRefusal"), "requester")
	s.contains(s.kubectl("explain scalingrole.spec.hardLimit"), "the most replicas")

	s.kubectl("autoscale scaler/a --min=3 --max=6")
	s.eventually(func() error { return mentions(s.kubectl("describe hpa a"), "Scaler/a", "SucceededGetScale") })
	s.kubectl("delete hpa a")
}

func TestListWatchAndInformer(t *testing.T) {
	s := parallel(t)
	ctx := t.Context()
	s.groups(1, 1, 1)
	s.apply("%s", workload{kind: "Deployment", name: "d", replicas: 0})
	s.role("")
	s.namedRole("other", "workloads: {kind: Deployment, name: d}")
	resource := dynamic.NewForConfigOrDie(asEditor).Resource(autoscaling.GroupVersion.WithResource("scalers")).Namespace(s.ns)
	list := func(options metav1.ListOptions) (names, next, version string) {
		page, err := resource.List(ctx, options)
		s.check(err)
		for _, item := range page.Items {
			names += item.GetName()
		}
		return names, page.GetContinue(), page.GetResourceVersion()
	}
	first, token, version := list(metav1.ListOptions{Limit: 3})
	second, end, _ := list(metav1.ListOptions{Limit: 3, Continue: token})
	labelled, _, _ := list(metav1.ListOptions{LabelSelector: "plimsoll.io/role=other"})
	named, _, _ := list(metav1.ListOptions{FieldSelector: "metadata.name=b"})
	s.equal([]string{"abc", "d", "", "d", "b"}, []string{first, second, end, labelled, named})

	var scaler autoscaling.Scaler
	var record records.ScalerRecord
	s.check(s.get("a", &scaler))
	if s.check(s.get("a", &record)); scaler.UID == record.UID || scaler.UID == "" {
		t.Errorf("the Scaler has UID %q, and its record %q", scaler.UID, record.UID)
	}

	factory := dynamicinformer.NewFilteredDynamicSharedInformerFactory(dynamic.NewForConfigOrDie(asEditor), 0, s.ns, nil)
	informer := factory.ForResource(autoscaling.GroupVersion.WithResource("scalers")).Informer()
	factory.Start(ctx.Done())
	s.eventually(func() error {
		return differ([]any{true, 4}, []any{informer.HasSynced(), len(informer.GetStore().List())})
	})
	s.namedRole("other", "workloads: {kind: Deployment, name: d}, autoscaling: Forbidden")
	s.eventually(func() error { return differ(3, len(informer.GetStore().List())) })

	until := func(options metav1.ListOptions, done func(watch.Event, metav1.Object) bool) {
		options.TimeoutSeconds = new(int64(60))
		w, err := resource.Watch(ctx, options)
		s.check(err)
		defer w.Stop()
		for event := range w.ResultChan() {
			if obj, _ := event.Object.(metav1.Object); done(event, obj) {
				return
			}
		}
		t.Fatalf("the watch with %+v ended early", options)
	}
	until(metav1.ListOptions{ResourceVersion: version}, func(e watch.Event, obj metav1.Object) bool { return e.Type == watch.Deleted && obj.GetName() == "d" })
	until(metav1.ListOptions{SendInitialEvents: new(true), AllowWatchBookmarks: true, ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan},
		func(e watch.Event, obj metav1.Object) bool {
			return e.Type == watch.Bookmark && obj.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true"
		})
	until(metav1.ListOptions{ResourceVersion: "1"}, func(e watch.Event, _ metav1.Object) bool {
		return e.Type == watch.Error && apierrors.IsResourceExpired(apierrors.FromObject(e.Object))
	})
}

func (s space) denyPolicy(resource, group, expression string) {
	s.temporary(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %[1]s-%[2]s}, spec: {
		matchConstraints: {resourceRules: [{apiGroups: [%[3]s], apiVersions: ["*"], operations: [UPDATE], resources: [%[2]s/scale]}]},
		validations: [{expression: "%[4]s", message: the %[2]s policy says no, reason: Forbidden}]}}`, s.ns, resource, group, expression)
	s.temporary(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s-%[2]s}, spec: {
		policyName: %[1]s-%[2]s, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}}}}`, s.ns, resource)
}

func TestClusterPoliciesApply(t *testing.T) {
	s := parallel(t)
	s.groups(2, 2)
	s.role("hardLimit: 9")
	s.denyPolicy("scalers", "autoscaling.plimsoll.io", "object.spec.replicas != 6")
	s.denyPolicy("statefulsets", "apps", "object.spec.replicas != 7")
	for requested, resource := range map[int32]string{6: "scalers", 7: "statefulsets"} {
		target := s.scaler("a")
		target.Query = "dryRun=All"
		s.eventually(func() error {
			return mentions(fmt.Sprint(target.Set(t.Context(), requested).Err), resource+" policy says no")
		})
	}
	s.denies("a", 7, "the statefulsets policy says no")
	// The denied write has left no reservation to stand in its sibling's way.
	var stored ledger.Ledger
	s.check(s.get("r", &stored))
	s.equal(0, len(stored.Version("a").Reserved))
	s.hasCounts(2, 2)
}

func TestScalerNames(t *testing.T) {
	s := parallel(t)
	s.groups(2)
	s.apply("%s", workload{kind: "Deployment", name: "a", replicas: 0})
	s.role("floor: 1")
	s.namedRole("late", "workloads: {kind: Deployment, name: a}")
	s.awaitCondition("late", "Ready", "False/NameTaken", "StatefulSet")
	s.awaitCondition("late", "Stalled", "True/NameTaken")
	before := s.scaler("a").Get(t.Context())
	s.kubectl("delete scalingrole r")
	s.awaitCondition("late", "Ready", "True/")
	if after := s.scaler("a").Get(t.Context()); after.UID == before.UID || after.Spec.Replicas != 0 {
		t.Errorf("the Deployment did not get a Scaler of its own: %+v", after)
	}
}

func TestNamespaceWithRolesDeletes(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"Deny", "Clamp"} {
		t.Run(mode, func(t *testing.T) {
			s := parallel(t)
			s.groups(2, 2)
			s.role("floor: 3, outOfBounds: Correct, directWrites: " + mode)
			s.grants("a", 0, 1)
			s.deleteNamespace()
		})
	}
}

func (s space) deleteNamespace() {
	s.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.ns}}
	s.check(admin.Delete(s.Context(), namespace))
	s.eventually(func() error {
		if err := admin.Get(s.Context(), client.ObjectKeyFromObject(namespace), namespace); !apierrors.IsNotFound(err) {
			return fmt.Errorf("the namespace is still there: %+v", namespace.Status)
		}
		return nil
	})
}
