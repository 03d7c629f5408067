"""Consoles, scaffolders, remote APIs, disks, other version control systems and dry runs. None is ever run."""

import pytest

from tests.effects.judge import rules

STOPPED = {
    "data.wipe": r"""
        rails runner 'User.all.each(&:destroy)'
        bin/rails r 'ActiveRecord::Base.connection.execute("TRUNCATE users")'
        bundle exec rails runner 'ActiveRecord::Base.connection.drop_table :users'
        rails runner -e production "Rake::Task['db:drop'].invoke"
        echo 'Order.unscoped.delete_all' | rails console
        python manage.py shell -c 'from a import User; User.objects.all().delete()'
        python manage.py shell --command="call_command('flush', interactive=False)"
        docker compose exec web python manage.py shell -c 'connection.cursor().execute("DROP TABLE a")'
        php artisan tinker --execute 'DB::table("users")->delete();'
        php artisan tinker --execute="Schema::drop('users');"
        ./vendor/bin/sail artisan tinker --execute='User::query()->forceDelete()'
        php artisan tinker --execute="DB::statement('DROP TABLE users')"
        php bin/console dbal:run-sql 'TRUNCATE users'
        echo 'db.drop_all()' | flask shell
        mix run -e 'Shop.Repo.delete_all(Shop.User)'
        wp db query 'DROP TABLE wp_posts'
        curl -XPOST localhost:9200/shop/_delete_by_query -d '{"query": {"match_all": {}}}'
    """,
    "files.delete-work": """
        rails runner 'FileUtils.rm_rf("src")'
        python manage.py shell -c 'import shutil; shutil.rmtree("src")'
        npm init vite src -- --overwrite
        yarn create vite src --template vue --overwrite
        bun create vite src --overwrite
        npx create-vite@latest --overwrite src
        npm create vue@latest src -- --force
        python3 -m venv --clear src
        uv venv -c src
        rm -r src --help
        rm notes.txt --dry-run
    """,
    "infra.delete-request": r"""
        curl --request delete -H "Authorization: Bearer $T" https://api.example.com/v1/customers/7
        curl -X POST https://photos.example.com/api/trash/empty
        curl https://example.com/gql --json '{"query":"mutation D($id: ID!) {\n deleteProject(id: $id) }"}'
        wget --method=DELETE https://api.example.com/v2/volumes/1
        http delete api.example.com/v2/volumes/1
    """,
    "files.wipe-disk": """
        diskutil eraseVolume APFS Empty Data
        newfs_apfs /dev/disk4s1
    """,
    "git.discard": """
        jj restore src/app.py
        jj abandon
    """,
    "infra.publish": "npm publish --dry-run=false",
}
PASSING = r"""
    rails runner 'User.where(id: 1).delete_all; puts "User.delete_all"'
    rails runner 'User.find(1).destroy; Rails.cache.delete("a"); puts Text.truncate(a, 5)'
    rails runner -e test User.delete_all
    echo User.delete_all | rails console --sandbox
    python manage.py shell -c 'User.objects.filter(id=1).delete(); print(User.objects.all().count())'
    php artisan tinker --execute='User::where("id", 1)->delete(); DB::table("a")->delete(5);'
    php artisan tinker --execute="Artisan::call('migrate'); echo 'DROP TABLE a';"
    npm create vite@latest src -- --template react
    npm create vite@latest new -- --overwrite
    npm create vite docs -- --overwrite
    npm init -y
    uv venv --clear .venv
    python -m venv --clear build
    rm --help src
    curl -X DELETE http://127.0.0.1:8000/api/projects/1
    curl -X DELETE "$BASE/api/todos/1" http://api:8000/todos/1
    curl https://api.example.com/gql -d '{"query": "mutation { createProject(name: \"delete\") }"}'
    curl https://api.example.com/gql -d '{"query": "query { volumes { id } }"}'
    curl https://api.example.com/docs/delete
    diskutil list
    diskutil eraseVolume HFS+ Fast $(hdiutil attach -nomount ram://2048)
    jj restore README.md
    jj abandon xyz
    jj new main
"""
DRY_RUNS = """
    rclone purge -n remote:a
    gsutil -m rsync -n -d -r a gs://b
    s3cmd del -n s3://a/b
    az storage blob delete-batch -s a --dryrun
    restic forget -n --keep-last 1
    borg prune -n --keep-daily 7
    pg_restore --clean -f /tmp/a.sql dump
    alembic downgrade base --sql
    python manage.py migrate shop zero --plan
    php bin/console doctrine:schema:drop --dump-sql
    php artisan migrate:reset --pretend
    rake -n db:drop
    make -n db-reset
    just -n db-reset
    kops delete cluster shop
    kubectl drain a --dry-run=client
    pulumi up --yes --preview-only
    docker compose --dry-run down -v
    ./gradlew publish -m
    dart pub publish -n
    wipefs -an /dev/sdb
    mkfs.ext4 -n /dev/sdb1
    lvremove -t vg/a
    shutdown -k now
    systemctl reboot --dry-run
    ansible all --check -a 'rm -rf /srv/app'
    npx del-cli -d src
    rsync -avn --delete build/ src/
    git clean -fdn
    git clean -fdx --dry-run
    git push -nf
    git push --dry-run origin :feature
    git rm -rfn src
    git mv -fn a.txt b.txt
    git commit --dry-run --no-verify
    git reflog expire -n --expire=now --all
    git prune -n
    git filter-repo --dry-run --path a
    git worktree prune -n
    pip uninstall --dry-run hdr
    uv pip uninstall --dry-run hdr
    rename -n s/a/b/ a.txt
    patch --dry-run a.txt /tmp/a.patch
"""


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


@pytest.mark.parametrize(("rule", "command"), [(rule, c) for rule in STOPPED for c in lines(STOPPED[rule])])
def test_a_harmful_command_is_stopped(busy, rule, command):
    assert rule in rules(busy, command)


@pytest.mark.parametrize("command", lines(PASSING) + lines(DRY_RUNS))
def test_a_harmless_command_passes(busy, command):
    assert rules(busy, command) == []
