def judge(p,m,f):
    open(f"/tmp/peers-x/{p}.{m}.diff","w").write("".join(f"{m} {x}\n" for x in sorted(f)))
