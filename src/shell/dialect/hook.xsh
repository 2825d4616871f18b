import os,re,getpass
s={'n':0,'c':'','g':0}
e=x.builtins.events
m=lambda t:os.write(1,b'\x1b]7770;@NONCE@;'+re.sub('[\0-\x1f\x7f-\x9f]','?',t).encode(errors='replace')+b'\a') and None

# A line that doesn't compile fires neither of these.
e.on_precommand(lambda cmd,**k:m('C;'+cmd.strip()[:500]))
# Ctrl-C leaves no code, and a signal a negative one. Older releases give 0 for a signal, which only the pipeline knows of.
from xonsh.procs.pipelines import CommandPipeline as P
f=getattr(P,'_check_signal',None)
P._check_signal=lambda p:(s.update(g=getattr(p.proc,'signal',None)),f(p))[1]
e.on_postcommand(lambda rtn,**k:(s.update(c=130 if rtn is None else 128-rtn if rtn<0 else int(rtn) or s['g'] and 128+s['g'][0] or 0,g=0),m('E'))[1])
e.on_pre_prompt(lambda **k:(m('D;%d;%s;;;;%s'%(s['n']+1,s['c'],x.env['PWD'])),s.update(n=s['n']+1,c=''),m('B'))[2])
m('H;xonsh;%d;%s;%s'%(os.getpid(),getpass.getuser(),os.uname()[1]))
