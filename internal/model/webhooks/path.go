package webhooks

// kube-apiserver sends a webhook no credentials, unless its own flags say so, and a managed cluster offers none.
// What it does send is the webhook's path. So each path ends in a secret.

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// Prefix begins every path of the guard.
	Prefix = "/guard/"
	// SecretLifetime is how long a leader keeps a secret, and secretGrace how long one holds after it was replaced.
	SecretLifetime = time.Hour
	secretGrace    = 2 * time.Minute
	// secretsAnnotation lists the hashes of the secrets that hold, each but the first with the Unix time at which it ends.
	// A hash has "@" before that time.
	secretsAnnotation = "plimsoll.io/secrets"
)

// Route is the first part of a path, and says which webhook a review is from.
type Route string

// The routes. kube-apiserver shows a path only when it got no answer, so that of a webhook which fails closed says so.
const (
	RouteOpen     Route = "open"
	RouteClosed   Route = "no-answer-from-plimsoll"
	RouteProbe    Route = "probe"
	RouteClamp    Route = "clamp"
	RouteRedirect Route = "redirect"
)

// Path is that of one webhook.
type Path struct {
	Route Route
	// Detail is for people, except on RouteOpen. There it is the digest of the list that kube-apiserver goes by.
	Detail, Secret string
}

// ParsePath gives the zero Path for one that is not the guard's.
func ParsePath(path string) Path {
	rest, ours := strings.CutPrefix(path, Prefix)
	parts := strings.Split(rest, "/")
	if !ours || len(parts) < 2 {
		return Path{}
	}
	return Path{Route: Route(parts[0]), Detail: strings.Join(parts[1:len(parts)-1], "/"), Secret: parts[len(parts)-1]}
}

func (p Path) String() string {
	return Prefix + strings.Join(slices.DeleteFunc([]string{string(p.Route), p.Detail, p.Secret}, func(part string) bool { return part == "" }), "/")
}

const listDetail = "so-nothing-was-changed/try-again-later/or-confirm-the-step-with-the-annotation/plimsoll.io/confirm-scale"

// listPatience is how many times the chart's timeout kube-apiserver waits for a webhook of the list. In a burst it is
// slow to make its calls, and clients do not send a write again that has failed for a timeout.
const listPatience = 3

// ChartTimeout gives the timeout that the chart has set, from that of the webhook with this path.
func (p Path) ChartTimeout(own time.Duration) time.Duration {
	if p.Detail == listDetail {
		return own / listPatience
	}
	return own
}

// path is the one that a webhook of the configuration is to have.
func (c *Config) path(w Webhook, digest, secret string) Path {
	switch {
	case w.Name == RedirectWebhook:
		return Path{RouteRedirect, "", secret}
	case w.Name == ProbeWebhook:
		return Path{RouteProbe, "", secret}
	case c.Mutating:
		return Path{RouteClamp, "", secret}
	case isList(w):
		return Path{RouteClosed, listDetail, secret}
	case failsClosed(w):
		return Path{RouteClosed, "so-nothing-was-created/try-again-later", secret}
	}
	return Path{RouteOpen, digest, secret}
}

// Of returns the configuration that a route belongs to, which may be nil.
func (in Installed) Of(route Route) *Config {
	if route == RouteClamp || route == RouteRedirect {
		return in.Mutating
	}
	return in.Validating
}

// NewSecret makes a secret. A path may have only lower-case letters and digits.
func NewSecret() string { return strings.ToLower(rand.Text()) }

var secretInText = regexp.MustCompile(`(/guard/\S*/)[a-z2-7]{26,}`)

// Redact takes the secret out of an error from kube-apiserver.
func Redact(text string) string { return secretInText.ReplaceAllString(text, "${1}...") }

func hashOf(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// secrets lists the items of the annotation that hold at some time.
func (c *Config) secrets(now time.Time) []string {
	return slices.DeleteFunc(strings.Fields(c.Annotations[secretsAnnotation]), func(item string) bool {
		_, end, ends := strings.Cut(item, "@")
		seconds, _ := strconv.ParseInt(end, 10, 64)
		return ends && now.Unix() >= seconds
	})
}

// Accepts reports whether a secret holds. c may be nil. Only hashes are compared, so the time that takes tells nothing.
func (c *Config) Accepts(secret string, now time.Time) bool {
	hash := hashOf(secret)
	return c != nil && slices.ContainsFunc(c.secrets(now), func(item string) bool { return strings.HasPrefix(item, hash) })
}

// secretsWith gives the annotation once a secret is the one in use.
func (c *Config) secretsWith(secret string, now time.Time) string {
	hash, stored := hashOf(secret), c.Annotations[secretsAnnotation]
	if strings.HasPrefix(stored+" ", hash+" ") {
		return stored
	}
	items := []string{hash}
	for _, item := range c.secrets(now) {
		if !strings.Contains(item, "@") {
			item = fmt.Sprint(item, "@", now.Add(secretGrace).Unix())
		}
		items = append(items, item)
	}
	return strings.Join(items, " ")
}

// answers reports whether a webhook has its own route and the secret that is in use.
func (c *Config) answers(w Webhook) bool {
	if w.ClientConfig.Service == nil || w.ClientConfig.Service.Path == nil {
		return false
	}
	path := ParsePath(*w.ClientConfig.Service.Path)
	return path.Route == c.path(w, "", "").Route && strings.HasPrefix(c.Annotations[secretsAnnotation], hashOf(path.Secret))
}
