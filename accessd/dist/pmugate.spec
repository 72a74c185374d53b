# `make rpm` fills in the version. Paths and scriptlets are spelled out, so that the packages are
# the same where rpmbuild lacks systemd's macros.
%global units pmugate-accessd.service pmugate-monitor.service
%global __provides_exclude_from ^%{_prefix}/lib/pmugate/
%global __brp_python_bytecompile %{nil}
# The programs find the libraries by a path relative to themselves.
%global __brp_check_rpaths %{nil}

Name:           pmugate
Version:        @VERSION@
Release:        1%{?dist}
Summary:        Hardware performance counters for ordinary users
License:        MIT
Source0:        pmugate-%{version}.tar.gz
ExclusiveArch:  x86_64
BuildRequires:  gcc gcc-gfortran make pkgconfig scdoc
BuildRequires:  libcap-devel libseccomp-devel pciutils-devel inih-devel jansson-devel libpfm-devel
Recommends:     libpfm

%description
pmugate measures core events, memory bandwidth and energy on shared nodes.
A value is right, or it says why it is not.

This package has the command, the libraries with their headers, and the
event groups. It is all that a login node needs.

%package accessd
Summary:        Daemon that lends hardware performance counters to users
Requires:       pmugate = %{version}-%{release}
Requires:       kmod
Requires(post): systemd
Requires(preun): systemd

%description accessd
pmugate-accessd owns a node's counter registers, and lends counters to the
users whom its configuration names. Nothing is setuid.

This package is for compute nodes. It also has a service for the monitor.

%prep
%setup -q

%build
%make_build CFLAGS="%{optflags}" LDFLAGS="%{?build_ldflags}"

%install
%make_install PREFIX=%{_prefix} CFLAGS="%{optflags}" LDFLAGS="%{?build_ldflags}"
cd %{buildroot}
install -D -m 644 .%{_datadir}/pmugate/accessd.conf etc/pmugate/accessd.conf
install -d etc/pmugate/accessd.conf.d
# pkg-config does not look in /usr/lib here.
install -d .%{_prefix}/lib64
mv .%{_prefix}/lib/pkgconfig .%{_prefix}/lib64
# rpm finds the dependencies of executable files only.
find . -type f -name '*.so*' -exec chmod 755 {} +

# All that `make install` installs is the client's, but for the daemon's folders.
find usr -regextype posix-extended \
    -regex 'usr/(sbin|lib/(systemd|sysusers.d|modules-load.d))' -prune -o \
    -path 'usr/share/man/*' ! -type d -printf '/%%p*\n' -o \
    \( -name 'pmugate*' -o ! -type d \) -printf '/%%p\n' -prune >"$OLDPWD/client.files"

%post -p /sbin/ldconfig
%postun -p /sbin/ldconfig

%post accessd
# No scriptlet restarts the daemon: that would end every running measurement.
systemd-sysusers %{_prefix}/lib/sysusers.d/pmugate.conf
if [ "$1" = 1 ]; then
    systemctl --no-reload preset pmugate-accessd.service || :
fi
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
fi

%preun accessd
if [ "$1" = 0 ]; then
    systemctl --no-reload disable --now %{units} || :
fi

%files -f client.files
%license LICENSE
%doc README.md docs

%files accessd
%dir /etc/pmugate
%dir /etc/pmugate/accessd.conf.d
%config(noreplace) /etc/pmugate/accessd.conf
%{_prefix}/sbin/*
%{_prefix}/lib/systemd/system/*
%{_prefix}/lib/sysusers.d/*
%{_prefix}/lib/modules-load.d/*
