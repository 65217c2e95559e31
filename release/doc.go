// Package release holds what makes a release: the script build, the Debian package's own
// files in debian, the manual pages' writer in share, and the check of the API in api. Its
// tests install Gridwright in each way that docs/install.md offers.
package release
