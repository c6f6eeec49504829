//go:build e2e

package e2e

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/test/cluster"
	"github.com/plimsoll-io/plimsoll/test/memory"
)

func (s space) webhooks() *registration.ValidatingWebhookConfiguration {
	s.Helper()
	config, err := env.Kube.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(s.Context(), "plimsoll", metav1.GetOptions{})
	s.check(err)
	return config
}

func isList(w registration.ValidatingWebhook) bool {
	return strings.HasSuffix(w.Name, ".list.plimsoll.io")
}

// apart gives a test that does not run in parallel a control plane of its own, with no controllers.
func apart(t *testing.T, options cluster.Options) space {
	t.Setenv("PLIMSOLL_BIN", filepath.Dir(env.Bin("apiserver")))
	options.Dir, options.NoControllers = t.TempDir(), true
	s, shared, sharedAdmin := space{T: t, ns: "default"}, env, admin
	own, err := cluster.Start(t.Context(), options)
	s.check(err)
	t.Cleanup(func() { own.Stop(); env, admin = shared, sharedAdmin })
	env = own
	admin, err = newAdmin()
	s.check(err)
	return s
}

// webhook has another webhook give one answer to some updates in the namespace. Configurations run in the order of their names, so it comes last.
func (s space) webhook(kind, resources, condition string, answer admission.Response) {
	s.Helper()
	s.hook(kind, resources, condition, func(admission.Request) admission.Response { return answer })
}

// hook is webhook with an answer for each request.
func (s space) hook(kind, resources, condition string, answer func(admission.Request) admission.Response) {
	s.Helper()
	url, err := env.ServeTLS(&admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, req admission.Request) admission.Response { return answer(req) })})
	s.check(err)
	s.temporary(`{apiVersion: admissionregistration.k8s.io/v1, kind: %sWebhookConfiguration, metadata: {name: zz-%s}, webhooks: [{
		name: later.test.plimsoll.io, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: %q, caBundle: %s},
		namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[2]s}}, matchConditions: [{name: some, expression: %[5]q}],
		rules: [{apiGroups: [apps], apiVersions: [v1], resources: [%[6]s], operations: [UPDATE]}]}]}`,
		kind, s.ns, url, base64.StdEncoding.EncodeToString(env.Admin.CAData), condition, resources)
}

func TestTheFinalObjectIsJudged(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"Deny", "Clamp"} {
		t.Run(mode, func(t *testing.T) {
			s := parallel(t)
			s.groups(5)
			s.role("floor: 3, directWrites: " + mode)
			s.webhook("Mutating", "statefulsets", "object.spec.template.spec.containers[0].image == 'v2'", admission.Patched("", jsonpatch.NewOperation("replace", "/spec/replicas", 1)))
			s.awaitRefusal("set image sts/a main=v2", "denied the request: Nothing was changed. Requested 1 replica, but role r has a floor of 3")
			s.refused("set image sts/a main=v2", "floor of 3")
			s.hasCounts(5)
		})
	}
}

func TestOnlyKubeAPIServerIsAnswered(t *testing.T) {
	s := parallel(t)
	s.groups(3, 3)
	s.role("floor: 4, explanation: It is confidential.")
	s.awaitListed("r")
	stored, err := env.Kube.AppsV1().StatefulSets(s.ns).Get(t.Context(), "a", metav1.GetOptions{})
	s.check(err)
	before, err := workloads.StatefulSet.From(stored)
	s.check(err)
	post := func(r *cluster.Replica, path string, replicas int32) string {
		config, err := r.Direct(t.Context(), env.Admin)
		s.check(err)
		body, err := json.Marshal(admissionv1.AdmissionReview{Request: memory.Review(bounds.Write{Before: before, After: before.Written(replicas, before.ResourceVersion)}, false)})
		s.check(err)
		answer, _ := kubernetes.NewForConfigOrDie(config).Discovery().RESTClient().Post().AbsPath(path).Body(body).DoRaw(t.Context())
		return string(answer)
	}
	path := *s.webhooks().Webhooks[0].ClientConfig.Service.Path
	for _, r := range env.Replicas {
		for _, guess := range []string{"/guard", "/guard/open", filepath.Dir(path), filepath.Dir(path) + "/guess", "/guard/clamp/" + filepath.Base(path)} {
			// The first would be refused, and the second would reserve the room that b needs.
			if answers := post(r, guess, 0) + post(r, guess, 1); strings.Contains(answers, "confidential") || strings.Contains(answers, "allowed") {
				t.Errorf("%s answered %s", guess, answers)
			}
		}
	}
	s.kubectl("scale sts/b --replicas=1")
	s.equal(0, len(s.events("ScalingRole/r", "ScaleRefused")))
	s.contains(post(env.Replicas[0], "/guard/no-answer-from-plimsoll/"+filepath.Base(path), 0), "confidential")
}

// It runs alone, so that kube-apiserver sends a template and the write after it over one connection.
func TestAWriteRightAfterItsTemplateIsJudged(t *testing.T) {
	s := alone(t)
	for i := range 10 {
		name := fmt.Sprint("w", i)
		s.apply("%s", workload{name: name, replicas: 3, labels: "role: " + name + ", instance: x"})
		s.temporary(`{apiVersion: plimsoll.io/v1alpha1, kind: ScalingRoleTemplate, metadata: {name: %s-%s}, spec: {instanceLabel: instance,
			namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}, role: {workloads: {selector: {matchLabels: {role: %[2]s}}}, autoscaling: Forbidden, floor: 3}}}`, s.ns, name)
		// These come before the role is generated, while it is, and after.
		for range 8 {
			if answer := s.direct(name).Set(t.Context(), 1); answer.Code != http.StatusForbidden && answer.Code != http.StatusTooManyRequests {
				t.Fatalf("%s got %d: %v", name, answer.Code, answer.Err)
			}
		}
	}
}

func TestPlimsollCannotWidenItsReach(t *testing.T) {
	s := parallel(t)
	s.groups(3)
	s.role("floor: 3")
	s.awaitListed("r")
	as, err := env.ServiceAccount(t.Context(), cluster.Namespace, "plimsoll")
	s.check(err)
	configs := kubernetes.NewForConfigOrDie(as).AdmissionregistrationV1().ValidatingWebhookConfigurations()
	type config = registration.ValidatingWebhookConfiguration
	own := func(edit func(*registration.ValidatingWebhook)) func(*config) {
		return func(c *config) { edit(&c.Webhooks[slices.IndexFunc(c.Webhooks, isList)]) }
	}
	for want, edits := range map[string][]func(*config){
		"<nil>": {own(func(w *registration.ValidatingWebhook) { w.MatchConditions = nil })},
		"only the kinds": {
			own(func(w *registration.ValidatingWebhook) {
				w.Rules[0].APIGroups, w.Rules[0].Resources = []string{""}, []string{"secrets"}
			}),
			own(func(w *registration.ValidatingWebhook) { w.Rules[0].Resources = []string{"*"} }),
			own(func(w *registration.ValidatingWebhook) { w.Rules[0].APIGroups = []string{"*"} }),
		},
		"its Service": {
			own(func(w *registration.ValidatingWebhook) { w.ClientConfig.Service.Namespace = s.ns }),
			own(func(w *registration.ValidatingWebhook) {
				w.ClientConfig = registration.WebhookClientConfig{URL: new("https://localhost:1")}
			}),
		},
		"must leave out": {
			own(func(w *registration.ValidatingWebhook) { w.NamespaceSelector = nil }),
			own(func(w *registration.ValidatingWebhook) {
				w.NamespaceSelector.MatchExpressions[0].Values = []string{"kube-system"}
			}),
		},
		"only the paths": {
			own(func(w *registration.ValidatingWebhook) { w.Name = "other.plimsoll.io" }),
			func(c *config) { c.Webhooks[0].Rules[0].Resources = []string{"*"} },
			func(c *config) { c.Webhooks[0].ClientConfig.Service.Namespace = s.ns },
			func(c *config) { c.Webhooks[0].FailurePolicy = new(registration.Fail) },
		},
		"of the metadata": {func(c *config) { c.Finalizers = []string{"plimsoll.io/stay"} }, func(c *config) { c.Annotations["plimsoll.io/when-down"] = "Pass" }},
	} {
		for _, edit := range edits {
			// The leader may write in between.
			s.eventually(func() error {
				c := s.webhooks()
				edit(c)
				_, err := configs.Update(t.Context(), c, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
				return mentions(fmt.Sprint(err), want)
			})
		}
	}
}

func TestWhatPlimsollWritesIsNoDrift(t *testing.T) {
	s := apart(t, cluster.Options{Values: []string{"extraArgs: [--v=7]"}})
	s.groups(3)
	s.role("floor: 3, directWrites: Clamp")
	s.awaitListed("r")
	out, err := env.Run(t.Context(), "", "helm", "get", "manifest", "plimsoll", "-n", cluster.Namespace)
	s.check(err)
	manifests := strings.Join(slices.DeleteFunc(strings.Split(out, "\n---\n"), func(document string) bool {
		return !strings.Contains(document, "WebhookConfiguration\n")
	}), "\n---\n")
	kubectl := func(command string) string {
		out, err := s.try(manifests, append(strings.Fields(command), "-f", "-")...)
		s.check(err)
		return out
	}
	flux := func() string { return s.flux("", manifests) }
	// Each tool has its turn to take over, and then looks again once Plimsoll has written another list.
	floor := 3
	for _, tool := range []struct{ first, again func() }{
		{func() {}, func() { s.check(env.Install(t.Context())) }},
		{func() {}, func() { s.check(env.InstallWith(t.Context(), []string{"--server-side=false"})) }},
		{func() { kubectl("apply --server-side") }, func() { s.equal("", kubectl("diff --server-side")) }},
		{func() { kubectl("apply") }, func() { s.equal("", kubectl("diff")); kubectl("apply") }},
		{func() { flux() }, func() { s.equal(4, strings.Count(flux(), "unchanged")) }},
	} {
		tool.first()
		floor++
		s.role(fmt.Sprint("directWrites: Clamp, floor: ", floor))
		s.awaitListed("r")
		before := s.webhooks()
		tool.again()
		s.equal(before.Webhooks, s.webhooks().Webhooks)
	}

	s.contains(s.kubectl("scale sts/a --replicas=1"), "granted")
	secret := filepath.Base(*s.webhooks().Webhooks[0].ClientConfig.Service.Path)
	for i := range env.Replicas {
		log, err := os.ReadFile(filepath.Join(env.Dir, fmt.Sprintf("plimsoll-%d.log", i)))
		s.check(err)
		for line := range strings.Lines(string(log)) {
			if strings.Contains(line, secret) {
				t.Fatal("the log has the secret:", line)
			}
		}
	}
}

func TestGuardedFollowsWhatReachesTheGuard(t *testing.T) {
	versions := func(versions ...string) string {
		for i, version := range versions {
			versions[i] = "{" + version + ", schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}"
		}
		head, _, _ := strings.Cut(cluster.SearchCRD, "versions:")
		return head + "versions: [" + strings.Join(versions, ", ") + "]"
	}
	s := apart(t, cluster.Options{CRDs: versions("name: v1, served: true, storage: false", "name: v2, served: true, storage: true"), Values: []string{cluster.SearchValues}})
	s.groups(3)
	s.role("floor: 3")
	s.apply("{apiVersion: test.plimsoll.io/v2, kind: Search, metadata: {name: s}, spec: {size: 3}}")
	s.namedRole("s", "workloads: {apiVersion: test.plimsoll.io/v2, kind: Search, name: s, counts: {path: .spec.size}}, autoscaling: Forbidden, floor: 3")
	becomes := func(role, condition string, after func()) {
		t.Helper()
		after()
		start := time.Now()
		s.awaitCondition(role, "Guarded", condition)
		t.Logf("%s after %s", condition, time.Since(start).Round(100*time.Millisecond))
	}
	edit := func(change func(*registration.ValidatingWebhookConfiguration)) func() {
		return func() {
			s.eventually(func() error {
				config := s.webhooks()
				change(config)
				_, err := env.Kube.AdmissionregistrationV1().ValidatingWebhookConfigurations().Update(t.Context(), config, metav1.UpdateOptions{FieldManager: "person"})
				return err
			})
		}
	}
	reinstall := func() { s.check(env.InstallWith(t.Context(), []string{"--force-conflicts"})) }
	repaired := func() {
		t.Helper()
		edit(func(c *registration.ValidatingWebhookConfiguration) {
			c.Webhooks, c.Webhooks[0].ClientConfig.Service.Path = slices.DeleteFunc(c.Webhooks, isList), nil
			delete(c.Annotations, "plimsoll.io/secrets")
		})()
		s.awaitRefusal("scale sts/a --replicas=1", `list.plimsoll.io" denied the request`)
		s.awaitListed("r")
	}
	s.awaitListed("s")
	for _, version := range []string{"v1", "v2"} {
		s.refused("patch searches."+version+`.test.plimsoll.io s --type=merge -p {"spec":{"size":1}}`, "floor of 3")
	}

	repaired()
	becomes("r", "False/WebhookChanged", edit(func(c *registration.ValidatingWebhookConfiguration) {
		c.Webhooks[0].MatchConditions[0].Expression = "false"
	}))
	becomes("r", "True/", reinstall)
	becomes("r", "False/Unreachable", edit(func(c *registration.ValidatingWebhookConfiguration) {
		for i := range c.Webhooks {
			// Nothing listens on this port of loopback.
			c.Webhooks[i].ClientConfig.Service.Port = new(int32(1))
		}
	}))
	s.awaitCondition("r", "Guarded", "/guard/probe/...?timeout")
	becomes("r", "True/", reinstall)

	s.check(env.RestartAPIServer(t.Context()))
	becomes("r", "False/GuardOff", func() { s.kubectl("delete mutatingwebhookconfiguration,validatingwebhookconfiguration plimsoll") })
	s.kubectl("scale sts/a --replicas=1 --dry-run=server")
	becomes("r", "True/", reinstall)
	s.check(env.RestartAPIServer(t.Context()))
	repaired()

	t.Log("The operator drops the version that the chart lists.")
	for _, left := range []string{versions("name: v1, served: false, storage: false", "name: v2, served: true, storage: true"), versions("name: v2, served: true, storage: true")} {
		becomes("s", "False/KindNotCovered", func() { s.check(env.Apply(t.Context(), left)) })
		s.refused(`patch searches.v2.test.plimsoll.io s --type=merge -p {"spec":{"size":1}}`, "denied the request")
	}
}
