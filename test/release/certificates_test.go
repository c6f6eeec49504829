//go:build release

package release

import (
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plimsoll-io/plimsoll/test/cluster"
)

func certManagerCRDs(ctx context.Context) (string, error) {
	source, err := cluster.CertManagerSource(ctx)
	if err != nil {
		return "", err
	}
	var crds []string
	for _, name := range []string{"certificaterequests", "certificates", "clusterissuers", "issuers"} {
		crd, err := os.ReadFile(filepath.Join(source, "deploy", "crds", "cert-manager.io_"+name+".yaml"))
		if err != nil {
			return "", err
		}
		crds = append(crds, string(crd))
	}
	return strings.Join(crds, "\n---\n"), nil
}

// serials returns the serial number of the certificate that each pod serves.
func serials(t *testing.T) (found []string) {
	for ip := range strings.FieldsSeq(run(t, "kubectl -n plimsoll-system get pods -l app.kubernetes.io/name=plimsoll -o jsonpath={.items[*].status.podIP}")) {
		// kube-apiserver verifies the certificate. This only looks at it.
		conn, err := (&tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true}}).DialContext(t.Context(), "tcp", ip+":8443")
		check(t, err)
		found = append(found, conn.(*tls.Conn).ConnectionState().PeerCertificates[0].SerialNumber.String())
		check(t, conn.Close())
	}
	return found
}

func TestCertManagerRenewsTheCertificate(t *testing.T) {
	check(t, env.StartProgram(context.Background(), "cert-manager", func() error { return nil }, env.Kubeconfig))
	install(t, "--set certificates.source=cert-manager")
	first := serials(t)[0]

	// The certificate lasts 90 days, so this makes it due 20 seconds after it was issued.
	const patch = "kubectl -n plimsoll-system patch certificate plimsoll --type=merge -p "
	run(t, patch+`'{"spec": {"renewBefore": "2159h59m40s"}}'`)
	eventually(t, func() error {
		check(t, refuses())
		if now := serials(t); len(now) != 2 || now[0] == first || now[1] == first {
			return fmt.Errorf("the pods serve %s, and served %s at first", now, first)
		}
		return nil
	})
	run(t, patch+`'{"spec": {"renewBefore": null}}'`)
	check(t, says("kubectl -n plimsoll-system get events --field-selector involvedObject.name=plimsoll,reason=Issuing", "Renewing certificate"))
	check(t, says("kubectl -n plimsoll-system get pods -o jsonpath={.items[*].status.containerStatuses[0].restartCount}", "0 0"))

	// New pods make kube-apiserver connect again, and so verify the new certificate.
	run(t, "kubectl -n plimsoll-system rollout restart deployment/plimsoll && kubectl -n plimsoll-system rollout status --timeout=3m deployment/plimsoll")
	eventually(t, refuses)
	run(t, "helm upgrade plimsoll "+chart+" --plain-http -n plimsoll-system --reset-then-reuse-values --wait")
	check(t, refuses())
}
