//go:build e2e

package e2e

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/cluster"
)

// restart kills and starts both replicas, and spares them waiting for the old Lease.
func (s space) restart() {
	s.Helper()
	// It is called from clean-ups too, when the test's own context has ended.
	ctx := context.Background()
	env.KillReplicas()
	_ = env.Kube.CoordinationV1().Leases(cluster.Namespace).Delete(ctx, "plimsoll", metav1.DeleteOptions{})
	s.check(env.StartReplicas(ctx))
}

// reconfigure upgrades the chart with some values until the test ends.
func (s space) reconfigure(values string) {
	s.Helper()
	s.Cleanup(func() {
		s.check(env.Install(context.Background()))
		s.restart()
	})
	s.check(env.Install(s.Context(), values))
	s.restart()
}

func rawGet(t *testing.T, config *rest.Config, path string) string {
	body, _ := discovery.NewDiscoveryClientForConfigOrDie(config).RESTClient().Get().AbsPath(path).DoRaw(t.Context())
	return string(body)
}

func (s space) secret() *corev1.Secret {
	secret, err := env.Secret(s.Context())
	s.check(err)
	return secret
}

// steadily scales the group a through kube-apiserver while something happens. No request may fail.
func (s space) steadily(happen func()) {
	s.Helper()
	var done atomic.Bool
	var wg sync.WaitGroup
	var requests int32
	wg.Go(func() {
		for ; !done.Load() && requests < 100_000; requests++ {
			if answer := s.scaler("a").Set(s.Context(), 1+requests%2); answer.Err != nil {
				s.Errorf("request %d failed with %d: %v", requests, answer.Code, answer.Err)
				return
			}
		}
	})
	defer func() {
		done.Store(true)
		wg.Wait()
		s.Log(requests, "requests")
	}()
	happen()
}

func TestRotationFailsNoRequest(t *testing.T) {
	s := alone(t)
	s.groups(1)
	s.role("floor: 1")
	served := func(r *cluster.Replica) string {
		config, err := r.Direct(t.Context(), env.Admin)
		s.check(err)
		settings, err := rest.TLSConfigFor(config)
		s.check(err)
		conn, err := (&tls.Dialer{Config: settings}).DialContext(t.Context(), "tcp", strings.TrimPrefix(config.Host, "https://"))
		s.check(err)
		defer conn.Close()
		return string(conn.(*tls.Conn).ConnectionState().PeerCertificates[0].Raw)
	}
	before, old := s.secret(), served(env.Replicas[0])
	s.steadily(func() {
		// A certificate that is gone is renewed like one that is about to expire.
		s.patch(before.DeepCopy(), "data: {tls.crt: null}")
		for _, r := range env.Replicas {
			s.eventually(func() error { return differ(false, served(r) == old) })
		}
	})
	s.equal(before.Data["ca.crt"], s.secret().Data["ca.crt"])
	s.equal("", s.kubectl("get apiservice v1alpha1.autoscaling.plimsoll.io -o jsonpath={.spec.insecureSkipTLSVerify}"))
}

func TestOutageAndRestart(t *testing.T) {
	s, closed := alone(t), alone(t)
	s.groups(1, 1)
	s.role("floor: 5, hardLimit: 6")
	s.temporary("%s", hpa(onScaler("a"), 1, 9))
	s.awaitEvent("ScalingRole/r", "RangeOutsideBounds")
	s.awaitEvent("ScalingRole/r", "OutOfBounds")
	closed.groups(1)
	s.check(env.Install(t.Context(), "guard: {failClosedNamespaces: ["+closed.ns+"]}"))
	t.Cleanup(func() { s.check(env.Install(context.Background())) })
	s.awaitRole("r", func(status plimsoll.ScalingRoleStatus) error { return differ(2, len(status.Groups)) })
	closed.eventually(func() error { _, err := closed.try("", "scale", "sts/a", "--replicas=2"); return err })

	env.KillReplicas()
	// If this test fails, those after it still need the replicas.
	t.Cleanup(func() { s.check(env.StartReplicas(context.Background())) })
	s.dial(4)
	// The HPA may have spent its allowance of Events on the missing dial, so this reads its condition.
	s.eventually(func() error {
		return mentions(s.kubectl("get hpa h -o jsonpath={.status.conditions}"), "FailedGetScale")
	})
	s.hasCounts(1, 1)
	s.kubectl("delete configmap dial")
	s.kubectl("annotate sts/b plimsoll.io/confirm-scale=1-to-0")
	s.kubectl(`patch sts/b -p {"spec":{"replicas":0}}`)
	_, err := closed.applyAs("test", workload{name: "b", replicas: 1}.String())
	closed.contains(fmt.Sprint(err), "no-answer-from-plimsoll/so-nothing-was-created")
	closed.kubectl("scale sts/a --replicas=3")
	closed.kubectl("set image sts/a main=v2")
	s.kubectl("create role author --verb=create --resource=scalingroles.plimsoll.io")
	s.kubectl("create rolebinding author --role=author --user=author")
	s.eventually(func() error {
		out, _ := s.try(roleManifest("other", ""), "create", "--as=author", "-f", "-")
		return mentions(out, "needs update on statefulsets/scale")
	})
	author := s.templateAuthor()
	s.eventually(func() error { return mentions(s.tryStopTemplate(author, "null", "name: a"), "in all namespaces") })

	// A replica that cannot fill a cache is not ready. Whoever reaches it is answered from live reads.
	blocked, r := make(chan struct{}), env.Replicas[0]
	unblock := sync.OnceFunc(func() { close(blocked) })
	defer unblock()
	r.Intercept(func(w http.ResponseWriter, req *http.Request, apiserver http.Handler) {
		if req.URL.Path == "/apis/apps/v1/statefulsets" {
			<-blocked
		}
		route(w, req, apiserver)
	})
	s.check(r.Launch(t.Context()))
	s.eventually(func() error { return mentions(fmt.Sprint(r.Ready(t.Context())), "[-]caches failed") })
	s.eventually(func() error {
		answer := s.throughEach(asHPA)[0].Scaler(s.ns, "a").Get(t.Context())
		if answer.Err != nil {
			return answer.Err
		}
		return differ(int32(1), answer.Spec.Replicas)
	})
	unblock()
	r.Intercept(route)

	calls := s.calls()
	s.restart()
	s.awaitRole("r", func(status plimsoll.ScalingRoleStatus) error { return differ(int64(1), status.Replicas) })
	s.hasCounts(1, 0)
	s.equal(0, calls("write", "/statefulsets/"))
	s.equal(0, calls("/events"))
}

func TestTheWayOutOfAnOutageAndBack(t *testing.T) {
	s, doomed := alone(t), alone(t)
	s.groups(4)
	s.role("floor: 3")
	s.awaitListed("r")
	s.temporary("%s", hpa(onScaler("a"), 1, 5))

	env.KillReplicas()
	s.refused("scale sts/a --replicas=1", "no-answer-from-plimsoll")
	back := sync.OnceFunc(func() {
		s.check(env.Install(context.Background()))
		s.restart()
	})
	t.Cleanup(back)
	s.kubectl("delete apiservice v1alpha1.autoscaling.plimsoll.io")
	s.kubectl("delete mutatingwebhookconfiguration,validatingwebhookconfiguration plimsoll")
	s.awaitRefusal("scale sts/a --replicas=1", "scaled")
	s.contains(s.kubectl("plimsoll adopt --all --revert"), "now targets StatefulSet a")
	doomed.deleteNamespace()

	back()
	s.contains(s.kubectl("plimsoll adopt --all"), "now targets Scaler a")
	s.grants("a", 1, 3)
	s.awaitRefusal("scale sts/a --replicas=1", "floor of 3")
}

func TestOtherSettings(t *testing.T) {
	s := alone(t)
	s.groups(3)
	s.role("floor: 3, hardLimitExpression: 'cluster.singleNode ? 7 : 9'")
	ca := s.secret().Data["ca.crt"]
	s.reconfigure(fmt.Sprintf(`{maxReplicas: 2, topology: single-node, guard: {enabled: false},
		env: [{name: OTEL_EXPORTER_OTLP_ENDPOINT, value: %q}, {name: OTEL_EXPORTER_OTLP_PROTOCOL, value: grpc}]}`, spans.GRPC))
	s.equal(ca, s.secret().Data["ca.crt"])
	s.hasCounts(3)

	s.grants("a", 5, 3, "--max-replicas")
	s.equal("ClusterLimit", s.awaitSpan(s.awaitEvent("Scaler/a", "ScaleRefused"), "plimsoll.scale").Attributes["plimsoll.reason"])
	s.awaitRole("r", func(status plimsoll.ScalingRoleStatus) error { return differ(int32(7), *status.Limit) })
	s.contains(s.kubectl("plimsoll explain a --replicas 5"), "granted 3", "--max-replicas", "at most 7")
	s.kubectl("scale sts/a --replicas=1")
}

func TestUninstall(t *testing.T) {
	s, doomed := alone(t), alone(t)
	s.groups(4, 4)
	s.role("floor: 3")
	s.namedRole("halt", "workloads: {name: b}, stopped: true")
	s.awaitCounts(4, 0)
	s.temporary("%s", hpa(onScaler("a"), 1, 5))
	doomed.groups(1, 1)
	doomed.role("floor: 1")
	doomed.grants("a", 2, 2)

	forgotten := alone(t)
	forgotten.groups(1)
	forgotten.role(redirect)
	forgotten.temporary("%s", hpa(onStatefulSet, 1, 5))
	forgotten.awaitTarget("hpa/h", scalerA)

	whole := alone(t)
	whole.groups(1, 1)
	whole.role("scalerMode: PerRole")
	whole.temporary("%s", hpa(onScaler("r"), 1, 5))

	_, err := env.Run(t.Context(), "", "helm", "uninstall", "plimsoll", "-n", cluster.Namespace)
	s.check(err)
	env.KillReplicas()
	t.Cleanup(func() {
		s.check(env.Install(context.Background()))
		s.check(env.StartReplicas(context.Background()))
	})
	s.equal("", s.kubectl("get apiservices,mutatingwebhookconfigurations,validatingwebhookconfigurations,validatingadmissionpolicies,clusterroles "+
		"-l app.kubernetes.io/name=plimsoll -o name")+s.kubectl("get clusterroles,clusterrolebindings -l app.kubernetes.io/name=plimsoll-uninstall -o name"))
	doomed.deleteNamespace()
	s.hasCounts(4, 0)
	s.equal([]string{statefulSetA, statefulSetA}, []string{s.target("hpa/h"), forgotten.target("hpa/h")})
	s.awaitEvent("StatefulSet/b", "LeftStopped", "Plimsoll was uninstalled", "It had 4 replicas")
	whole.awaitEvent("HorizontalPodAutoscaler/h", "RedirectFailed", "scales nothing", "the sum of 2 groups")
	s.equal(0, len(s.events("HorizontalPodAutoscaler/h", "RedirectFailed")))
	s.equal("", s.manifests("{}")["Job/plimsoll-uninstall"])

	// A redirected autoscaler that the hook has missed says itself where it came from.
	forgotten.kubectl("delete scalingrole r")
	forgotten.patch(forgotten.parse(hpa(onStatefulSet, 1, 5)),
		"metadata: {annotations: {plimsoll.io/redirected-from: apps/v1/StatefulSet/a}}\nspec: {scaleTargetRef: {"+onScaler("a")+"}}")
	forgotten.contains(forgotten.kubectl("plimsoll adopt --all --revert"), "now targets StatefulSet a")

	out, err := s.try(roleManifest("planned", "workloads: {name: a}, floor: 5"), "plimsoll", "lint", "--live", "-f", "-")
	s.contains(fmt.Sprint(err), "exit status 1")
	s.contains(out, "cluster: StatefulSet "+s.ns+"/a: spec.replicas: role planned has a floor of 5, but the count is 4", "BypassesScaler")

	// Roles and records have outlived the release.
	s.check(env.Install(t.Context()))
	s.restart()
	s.namedRole("halt", "workloads: {name: b}")
	s.awaitCounts(4, 4)
}
