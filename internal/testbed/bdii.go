package testbed

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const glueSchema = "/etc/ldap/schema/GLUE20.schema"

// A Directory is an OpenLDAP server with the schemas of GLUE 1.3 and GLUE 2, and a
// database for each of o=grid and o=glue. Anyone may read and change it.
type Directory struct {
	// URL also offers StartTLS. TLSURL is the same server over ldaps.
	URL, TLSURL string
	// CA is the file of the certificate that vouches for the server, as 127.0.0.1 only.
	CA string

	t     testing.TB
	dir   string
	ports [2]int
	stop  func() // nil while stopped
}

// BDII starts a directory, which stops when the test ends. Each text is LDIF that starts
// with the entry o=grid or o=glue.
func BDII(t testing.TB, ldif ...string) *Directory {
	t.Helper()
	require(t, "slapd", "slapadd", "ldapmodify", "ldapsearch")
	if _, err := os.Stat(glueSchema); err != nil {
		skip(t, "glue-schema is not installed")
	}
	d := &Directory{t: t, dir: newDir(t), ports: [2]int{newPort(), newPort()}}
	d.URL, d.TLSURL = fmt.Sprint("ldap://127.0.0.1:", d.ports[0]), fmt.Sprint("ldaps://127.0.0.1:", d.ports[1])
	d.CA = filepath.Join(d.dir, "certificate.pem")
	writeCertificate(t, d.CA, filepath.Join(d.dir, "key.pem"))
	for _, database := range []string{"grid", "glue"} {
		must(t, os.Mkdir(filepath.Join(d.dir, database), 0o700))
	}
	d.configure("unlimited")
	for _, text := range ldif {
		_, suffix, _ := strings.Cut(text, "dn: ")
		suffix, _, _ = strings.Cut(suffix, "\n")
		d.feed(text, "slapadd", "-q", "-f", d.conf(), "-b", suffix)
	}
	d.Start()
	t.Cleanup(d.Stop)
	return d
}

// Modify applies LDIF, in which a record with no changetype is an entry to add.
func (d *Directory) Modify(ldif string) {
	d.t.Helper()
	d.feed(ldif, "ldapmodify", "-a", "-M", "-x", "-H", d.URL)
}

// Replace gives an attribute of an entry a new value.
func (d *Directory) Replace(dn, attribute, value string) {
	d.t.Helper()
	d.Modify(fmt.Sprintf("dn: %s\nchangetype: modify\nreplace: %s\n%[2]s: %s\n", dn, attribute, value))
}

// Delete removes an entry and all below it.
func (d *Directory) Delete(dn string) {
	d.t.Helper()
	d.feed(dn+"\n", "ldapdelete", "-r", "-x", "-H", d.URL)
}

// Limit starts the server again with a value for slapd's sizelimit, such as 5 or unlimited.
func (d *Directory) Limit(sizelimit string) {
	d.t.Helper()
	d.Stop()
	d.configure(sizelimit)
	d.Start()
}

// Stop ends the server. Its data stays.
func (d *Directory) Stop() {
	if d.stop != nil {
		d.stop()
		d.stop = nil
	}
}

// Start undoes Stop.
func (d *Directory) Start() {
	d.t.Helper()
	if d.stop != nil {
		return
	}
	log, err := os.Create(filepath.Join(d.dir, "slapd.log"))
	must(d.t, err)
	defer log.Close()
	ctx, cancel := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, find("slapd"), "-d", "none", "-f", d.conf(), "-h", d.URL+" "+d.TLSURL)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Stderr, cmd.WaitDelay = log, time.Second
	d.stop = func() {
		cancel()
		_ = cmd.Wait()
	}
	must(d.t, cmd.Start())
	for _, port := range d.ports {
		Eventually(d.t, "slapd listens", func() bool {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
			return err == nil && conn.Close() == nil
		})
	}
}

func (d *Directory) conf() string { return filepath.Join(d.dir, "slapd.conf") }

func (d *Directory) configure(sizelimit string) {
	text := fmt.Sprintf(slapdConfig, d.dir, sizelimit)
	for _, database := range []string{"grid", "glue"} {
		text += fmt.Sprintf(slapdDatabase, d.dir, database)
	}
	writeFile(d.t, d.conf(), text)
}

// feed runs one of OpenLDAP's commands, which must succeed, with text as its input.
func (d *Directory) feed(text, program string, args ...string) {
	d.t.Helper()
	cmd := exec.CommandContext(d.t.Context(), find(program), args...)
	cmd.Env = []string{"LDAPNOINIT=1"} // so that the tester's own settings have no say
	cmd.Stdin = strings.NewReader(text)
	if out, err := cmd.CombinedOutput(); err != nil {
		d.t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}

// writeCertificate makes a self-signed certificate for 127.0.0.1.
func writeCertificate(t testing.TB, certificateFile, keyFile string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: filepath.Dir(certificateFile)},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter:    time.Now().Add(24 * time.Hour),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	writeFile(t, certificateFile, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	writeFile(t, keyFile, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret})))
}

const slapdConfig = `include /etc/ldap/schema/core.schema
include /etc/ldap/schema/Glue-CORE.schema
include /etc/ldap/schema/Glue-MDS.schema
include /etc/ldap/schema/Glue-CE.schema
include ` + glueSchema + `
modulepath /usr/lib/ldap
moduleload back_mdb
TLSCertificateFile %[1]s/certificate.pem
TLSCertificateKeyFile %[1]s/key.pem
sizelimit %[2]s
loglevel 0
allow update_anon
`

// A BDII indexes objectClass too.
const slapdDatabase = `database mdb
suffix o=%[2]s
directory %[1]s/%[2]s
maxsize 1073741824
dbnosync
index objectClass eq
access to * by * write
`
