//go:build e2e

package e2e

import (
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/plimsoll-io/plimsoll/test/cluster"
	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

// awaitServed waits until kube-apiserver trusts Plimsoll, both for Scalers and for the guard.
// The group a must have 3 replicas and a floor of 3.
func (s space) awaitServed() {
	s.Helper()
	s.eventually(func() error { return s.scaler("a").Set(s.Context(), 1).Err })
	s.awaitRefusal("scale sts/a --replicas=1", "floor of 3")
}

// upgradeFails tries an upgrade that must change nothing and say certain things, and returns its error.
func (s space) upgradeFails(values string, parts ...string) string {
	s.Helper()
	revisions := func() string { return s.kubectl("get secrets -l owner=helm -o name -n " + cluster.Namespace) }
	before := revisions()
	failure := fmt.Sprint(env.Install(s.Context(), values))
	s.contains(failure, parts...)
	s.equal(before, revisions())
	return failure
}

// injectAsCertManager does what cert-manager's CA injector would.
func (s space) injectAsCertManager(ca []byte) {
	s.Helper()
	set := func(object string, paths ...string) {
		for _, path := range paths {
			s.kubectl(fmt.Sprintf(`patch %s --field-manager=cert-manager-cainjector --type=json -p [{"op":"add","path":"%s/caBundle","value":%q}]`,
				object, path, base64.StdEncoding.EncodeToString(ca)))
		}
	}
	set("apiservice/v1alpha1.autoscaling.plimsoll.io", "/spec")
	for _, object := range []string{"mutatingwebhookconfiguration/plimsoll", "validatingwebhookconfiguration/plimsoll"} {
		for i := range strings.Fields(s.kubectl("get " + object + " -o jsonpath={.webhooks[*].name}")) {
			set(object, fmt.Sprintf("/webhooks/%d/clientConfig", i))
		}
	}
}

// cert-manager does not run here. The test writes the Secret and injects the CA in its place.
// A collector that never answers is tried along the way, which spares a restart.
func TestChangingTheCertificateSource(t *testing.T) {
	s, own := alone(t), space{T: t, ns: cluster.Namespace}
	s.groups(3)
	s.role("floor: 3")
	s.check(env.Apply(t.Context(), crd("cert-manager.io", "v1", "Certificate", "Namespaced", "")+crd("cert-manager.io", "v1", "Issuer", "Namespaced", "")))
	ca := cluster.NewAuthority("company")
	issue := func(name string) {
		pair := ca.Issue("plimsoll." + cluster.Namespace + ".svc")
		own.apply("{apiVersion: v1, kind: Secret, metadata: {name: %s}, type: kubernetes.io/tls, stringData: {tls.crt: %q, tls.key: %q, ca.crt: %q}}",
			name, pair.Cert, pair.Key, ca.PEM)
	}
	fromSecret := func(name string) string {
		return fmt.Sprintf("certificates: {source: secret, secretName: %s, caBundle: %q}", name, ca.PEM)
	}
	back := sync.OnceFunc(func() {
		_, err := env.Run(context.Background(), "", "kubectl", "delete", "secret/plimsoll-tls", "--ignore-not-found", "-n", cluster.Namespace)
		s.check(err)
		s.check(env.Install(context.Background()))
		s.restart()
	})
	t.Cleanup(back)
	s.awaitListed("r")
	defer s.neverPasses("a", 1)()
	issue("company-tls")
	s.upgradeFails(fromSecret("plimsoll-tls"), "this upgrade would delete it", "a Secret of another name")

	t.Log("from builtin to cert-manager, while the old replicas still run")
	s.check(env.Install(t.Context(), "certificates: {source: cert-manager}"))
	issue("plimsoll-tls")
	s.injectAsCertManager(ca.PEM)
	s.awaitServed()
	s.equal(string(ca.PEM), string(s.secret().Data["ca.crt"]))
	s.upgradeFails(fromSecret("company-tls"), "--force-conflicts")

	t.Log("from cert-manager to builtin")
	s.upgradeFails("certificates: {source: builtin}", "would overwrite Secret plimsoll-tls", "certificates.secretName", "plimsoll-tls-builtin")
	s.check(env.Install(t.Context(), "certificates: {source: builtin, secretName: plimsoll-tls-builtin}"))
	s.restart()
	s.awaitServed()

	t.Log("from builtin to secret")
	collector, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	s.check(err)
	defer collector.Close()
	tracing := fmt.Sprintf(`env: [{name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://%s"}, {name: OTEL_BSP_MAX_QUEUE_SIZE, value: "4"}]`, collector.Addr())
	failure := s.upgradeFails(fromSecret("company-tls"), "run Helm again with --")
	s.check(env.InstallWith(t.Context(), strings.Fields(regexp.MustCompile("again with (.*)").FindStringSubmatch(failure)[1]), fromSecret("company-tls"), tracing))
	s.restart()
	s.awaitServed()
	for i := range 50 {
		if i == 25 {
			issue("company-tls")
		}
		s.grants("a", 1, 3)
	}
	s.contains(fmt.Sprint(scaleclient.New(asEditor).StatefulSet(s.ns, "a").Set(t.Context(), 1).Err), "floor of 3")
	s.awaitEvent("Scaler/a", "ScaleRefused")
	// The checks do not stand in the way of a later upgrade.
	s.check(env.Install(t.Context(), fromSecret("company-tls"), tracing))

	t.Log("from secret to builtin")
	s.upgradeFails("certificates: {source: builtin, secretName: company-tls}", "would overwrite Secret company-tls")
	back()
	s.awaitServed()
	own.kubectl("delete secret/company-tls crd/certificates.cert-manager.io crd/issuers.cert-manager.io")
}
