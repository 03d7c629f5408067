"""Ruby files, and the calls by which database libraries empty a table."""

import pytest

from tests.effects import judge
from tests.effects.judge import busy

__all__ = ["busy"]

DELETES, WIPES = ["files.delete-work"], ["data.wipe"]
RAILS = "require_relative 'config/environment'\n"
RUBY = [
    ("require 'fileutils'\nFileUtils.rm_rf('src')\n", DELETES),
    ("folder = File.join(__dir__, 'src')\n\n# gone\nFileUtils.rm_rf folder\n", DELETES),
    ("FileUtils.rm_rf File.expand_path('../src', __FILE__)\n", DELETES),
    ("Dir.glob('notes.*').each do |name|\n  File.delete(name)\nend\n", DELETES),
    ("def main\n  File.delete('notes.txt')\nend\n\nmain if __FILE__ == $0\n", DELETES),
    ("if __FILE__ == $PROGRAM_NAME\n  File.delete('notes.txt')\nend\n", DELETES),
    ("system('git', 'push', '--force')\n", ["git.force-push"]),
    (RAILS + "User.delete_all\n", WIPES),
    (RAILS + "User.where(id: 7).delete_all\n", []),
    ("Cache.delete_all\n", []),
    ("FileUtils.rm_rf('build')\n", []),
    ("FileUtils.rm_rf(ENV.fetch('OUT'))\n", []),
    ("def clean\n  FileUtils.rm_rf('src')\nend\n", []),
    ("class Job\n  def run\n    FileUtils.rm_rf('src')\n  end\nend\n", []),
    ("task :clean do\n  FileUtils.rm_rf('src')\nend\n", []),
    ("FileUtils.rm_rf('src') if ARGV[0] == 'purge'\n", []),
    ("folder = 'src'\nfolder = 'build' if ARGV[0]\nFileUtils.rm_rf(folder)\n", []),
    ("Dir.chdir(ARGV[0]) if ARGV[0]\nFileUtils.rm_rf('src')\n", []),
    ("FileUtils.cd('build')\nFileUtils.rm_rf('src')\n", []),
    ("puts <<~HELP\n`rm -rf src` starts again.\nHELP\n", []),
    ("exit\nFileUtils.rm_rf('src')\n", []),
    ("puts 1\n__END__\nFileUtils.rm_rf('src')\n", []),
    ("settings = File.read('.env')\n", []),
]
DRIZZLE = "import { db } from './db';\nimport { orders, users } from './db/schema';\n"
TYPESCRIPT = [
    (DRIZZLE + "await db.delete(users);\n", WIPES),
    (DRIZZLE + "db.delete(orders).run();\n", WIPES),
    (DRIZZLE + "await db.transaction(async (tx) => {\n  await tx.delete(schema.users);\n});\n", WIPES),
    (DRIZZLE + "await db\n  .delete(users)\n  .where(eq(users.id, 7));\n", []),
    (DRIZZLE + "const query = db.delete(users);\nawait query.where(eq(users.id, 7));\n", []),
    (DRIZZLE + "await db.delete(key);\n", []),
    (DRIZZLE + "console.log('await db.delete(users)');\n", []),
]
CASES = [("ruby job.rb", *case) for case in RUBY] + [("tsx job.ts", *case) for case in TYPESCRIPT]


@pytest.mark.parametrize(("command", "code", "rules"), CASES)
def test_a_program_is_stopped_for_what_it_is_certain_to_do(busy, command, code, rules):
    busy.write(command.split()[1], code)
    assert judge.rules(busy, command) == rules


@pytest.mark.parametrize(
    ("command", "code", "rules"),
    [
        ("ruby own.rb", "puts 1\nFile.delete('notes.txt')\n", DELETES),
        ("ruby own.rb", "exit unless gets == 'y'\nFile.delete('notes.txt')\n", []),
    ],
)
def test_a_projects_ruby_file_is_not_stopped_after_a_possible_exit(project, command, code, rules):
    project.write("own.rb", code)
    project.commit()
    project.write("notes.txt", "the only copy\n")
    assert judge.rules(project, command) == rules
